// More text for a teacher to label, made from the user's rows by recombining and masking their words.
#pragma once

#include "base/random.hpp"
#include "data/texts.hpp"
#include "text/tokenizer.hpp"

namespace tamis::compress {

// `count` rows, each of which follows from `key` and its number. Only the spelling of the mask depends on
// `tokenizer`; where it has none, masked words are left out.
data::Texts make_transfer_text(const data::Texts& rows, std::size_t count, RandomKey key,
                               const text::Tokenizer& tokenizer);

}  // namespace tamis::compress

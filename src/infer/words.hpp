// From tokens back to the words of the original text.
#pragma once

#include <span>
#include <vector>

#include "tamis/inspect.hpp"
#include "text/tokenizer.hpp"

namespace tamis::infer {

std::vector<Token> spell_tokens(const Encoding& encoding, const text::Tokenizer& tokenizer);

// Adds up `values`, one a token, by word. A word is a run of letters and digits, or else what one token
// covers, and never part of a character. A token of white space counts with a word beside it.
std::vector<Attribution> sum_by_word(const Text& text, std::span<const Token> tokens,
                                     std::span<const float> values);

}  // namespace tamis::infer

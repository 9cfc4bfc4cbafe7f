// Words as a reader sees them, whatever the tokenizer: runs of letters and digits, and single other signs.
#pragma once

#include "text/aligned.hpp"

namespace tamis::text {

// A token's span without the white space around it, and with the whole of its last character: an accent, or a
// joined emoji. It may be empty.
Span visible_part(std::string_view text, Span token);

// Whether the visible part of the next token belongs to `word`.
bool continues_word(std::string_view text, Span word, Span next);

}  // namespace tamis::text

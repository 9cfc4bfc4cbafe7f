// Names and numbers as people type them: what counts as the same, and what a cell is worth.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tamis::data {

// Takes one character off the front of `text`, which is not empty. A stray byte gives U+FFFD.
char32_t take_character(std::string_view& text);

// Code points, of valid UTF-8.
inline std::int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

// True of white space, and of what shows as nothing: NUL, a zero-width space, a byte-order mark.
bool is_blank(char32_t character);

// Without blanks at either end. For names and labels; a text is never trimmed.
std::string_view trimmed(std::string_view text);

// Trimmed, with case and Unicode's compatibility forms folded and each run of spaces made one.
std::string folded(std::string_view text);

// As folded, and with no spaces, hyphens or underscores: "Comment Text" is "comment_text".
std::string column_key(std::string_view name);

// A finite decimal number, in any locale.
std::optional<double> parse_number(std::string_view cell, bool decimal_comma = false);

std::vector<std::string_view> split_at(std::string_view text, std::string_view separator);

// Whether `word` is in `words`, which has a space between each two.
bool is_one_of(std::string_view word, std::string_view words);

// Several words, or as much writing in a script that has no spaces.
bool is_prose(std::string_view cell);

}  // namespace tamis::data

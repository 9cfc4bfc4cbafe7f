// Characters as the `tokenizers` library sees them, and stepping through valid UTF-8.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tamis::text {

enum class CharClass : std::uint8_t {
  letter = 1,
  number = 2,
  punctuation = 4,  // BERT's: every ASCII symbol counts too
  control = 8,      // what BERT's cleaning deletes
  accent = 16,      // what BERT's accent stripping deletes
  decomposes = 32,  // NFD changes it
  combines = 64,    // NFD sorts it among its neighbours
  word = 128,       // \w
};

class CharClasses {
 public:
  explicit CharClasses(char32_t c);
  bool has(CharClass which) const { return (bits_ & static_cast<std::uint8_t>(which)) != 0; }

 private:
  std::uint8_t bits_;
};

// Unicode's White_Space property.
constexpr bool is_space(char32_t c) {
  if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
  return c == 0x85 || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 ||
         c == 0x2029 || c == 0x202F || c == 0x205F || c == 0x3000;
}

struct Char {
  char32_t code;
  std::uint32_t size;  // bytes
};

constexpr bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// Neither checks anything: `text` is valid UTF-8 and `at` is a boundary with a character on that side.
inline Char char_at(std::string_view text, std::size_t at) {
  const auto lead = static_cast<unsigned char>(text[at]);
  if (lead < 0x80) return {lead, 1};
  const std::uint32_t size =
      2 + static_cast<std::uint32_t>(lead >= 0xE0) + static_cast<std::uint32_t>(lead >= 0xF0);
  char32_t code = lead & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i)
    code = code << 6U | (static_cast<unsigned char>(text[at + i]) & 0x3FU);
  return {code, size};
}

inline Char char_before(std::string_view text, std::size_t at) {
  --at;
  while (is_continuation(text[at])) --at;
  return char_at(text, at);
}

// The far edge of the white space that starts, or ends, at `at`.
std::size_t skip_spaces(std::string_view text, std::size_t at);
std::size_t skip_spaces_back(std::string_view text, std::size_t at);

bool is_utf8(std::string_view text);

std::string to_utf8(char32_t c);

// Of valid UTF-8.
inline std::size_t count_chars(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

// The few characters that one becomes.
struct Expansion {
  std::array<char32_t, 4> codes;
  std::size_t size;

  std::span<const char32_t> chars() const { return {codes.data(), size}; }
};

Expansion lower_case(char32_t c);
Expansion decompose(char32_t c);
int combining_class(char32_t c);
// What NFC makes of the two together, or 0.
char32_t compose(char32_t first, char32_t second);

// The end of the grapheme cluster that starts at `at`.
std::size_t grapheme_end(std::string_view text, std::size_t at);

}  // namespace tamis::text

// Character classes from the generated table; case, decomposition and graphemes from utf8proc.
#include "text/unicode.hpp"

#include <simdjson.h>
#include <utf8proc.h>

#include <algorithm>
#include <initializer_list>

namespace tamis::text {
namespace {

constexpr std::initializer_list<std::uint32_t> kClassRuns = {
#include "text/unicode_table.inc"
};

// The basic plane, where nearly all text lies, is looked up without a search.
constexpr auto kBasicPlane = [] {
  std::array<std::uint8_t, 0x10000> bits{};
  std::uint8_t* const out = bits.data();
  for (const std::uint32_t* run = kClassRuns.begin(); *run >> 8U < bits.size(); ++run) {
    const std::uint32_t end = std::min<std::uint32_t>(run[1] >> 8U, bits.size());
    for (std::uint32_t c = *run >> 8U; c < end; ++c) out[c] = *run & 0xFFU;
  }
  return bits;
}();

struct CaseRange {
  char32_t first;
  char32_t last;
  char32_t lower;
};

// Capitals that gained a small form after Unicode 14, which an installed utf8proc may not know.
constexpr std::array<CaseRange, 10> kRecentCapitals = {{{0x1C89, 0x1C89, 0x1C8A},
                                                        {0xA7CB, 0xA7CB, 0x0264},
                                                        {0xA7CC, 0xA7CC, 0xA7CD},
                                                        {0xA7CE, 0xA7CE, 0xA7CF},
                                                        {0xA7D2, 0xA7D2, 0xA7D3},
                                                        {0xA7D4, 0xA7D4, 0xA7D5},
                                                        {0xA7DA, 0xA7DA, 0xA7DB},
                                                        {0xA7DC, 0xA7DC, 0x019B},
                                                        {0x10D50, 0x10D65, 0x10D70},
                                                        {0x16EA0, 0x16EB8, 0x16EBB}}};

utf8proc_int32_t as_point(char32_t c) { return static_cast<utf8proc_int32_t>(c); }

// A mark newer than the installed utf8proc must still join the character before it, so an old one stands in.
// The class table knows those up to Unicode 16, and the two ranges are Unicode 17's.
utf8proc_int32_t grapheme_point(char32_t c) {
  const CharClasses classes(c);
  const bool mark_like =
      (classes.has(CharClass::word) && !classes.has(CharClass::letter) && !classes.has(CharClass::number)) ||
      (c >= 0x1ACF && c <= 0x1ADD) || (c >= 0x1AE0 && c <= 0x1AEB);
  return mark_like && utf8proc_category(as_point(c)) == UTF8PROC_CATEGORY_CN ? 0x300 : as_point(c);
}

}  // namespace

CharClasses::CharClasses(char32_t c)
    : bits_(c < kBasicPlane.size()
                ? kBasicPlane[c]
                : *(std::upper_bound(kClassRuns.begin(), kClassRuns.end(), c << 8U | 0xFFU) - 1) & 0xFFU) {}

std::size_t skip_spaces(std::string_view text, std::size_t at) {
  while (at < text.size()) {
    const Char c = char_at(text, at);
    if (!is_space(c.code)) break;
    at += c.size;
  }
  return at;
}

std::size_t skip_spaces_back(std::string_view text, std::size_t at) {
  while (at > 0) {
    const Char c = char_before(text, at);
    if (!is_space(c.code)) break;
    at -= c.size;
  }
  return at;
}

bool is_utf8(std::string_view text) { return text.empty() || simdjson::validate_utf8(text); }

std::string to_utf8(char32_t c) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(as_point(c), bytes.data())};
}

Expansion lower_case(char32_t c) {
  if (c == 0x130) return {{'i', 0x307}, 2};  // the one capital whose small form is two characters
  if (c >= kRecentCapitals.front().first) {
    for (const CaseRange& range : kRecentCapitals) {
      if (c >= range.first && c <= range.last) return {{range.lower + (c - range.first)}, 1};
    }
  }
  return {{static_cast<char32_t>(utf8proc_tolower(as_point(c)))}, 1};
}

Expansion decompose(char32_t c) {
  Expansion result{{c}, 1};
  if (!CharClasses(c).has(CharClass::decomposes)) return result;
  std::array<utf8proc_int32_t, 4> parts{};  // Unicode bounds a canonical decomposition at four
  int unused = 0;
  result.size = utf8proc_decompose_char(as_point(c), parts.data(), parts.size(), UTF8PROC_DECOMPOSE, &unused);
  std::copy(parts.begin(), parts.end(), result.codes.begin());
  return result;
}

int combining_class(char32_t c) { return utf8proc_get_property(as_point(c))->combining_class; }

char32_t compose(char32_t first, char32_t second) {
  std::array points = {as_point(first), as_point(second)};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  if (utf8proc_normalize_utf32(points.data(), points.size(), options) != 1) return 0;
  // utf8proc may know newer characters than `tokenizers` does, and it takes U+11A7 for a Hangul final.
  const auto whole = static_cast<char32_t>(points[0]);
  return whole != first && CharClasses(whole).has(CharClass::decomposes) ? whole : 0;
}

std::size_t grapheme_end(std::string_view text, std::size_t at) {
  utf8proc_int32_t state = 0;
  Char last = char_at(text, at);
  for (at += last.size; at < text.size(); at += last.size) {
    const Char next = char_at(text, at);
    if (last.code < 0x80 && next.code < 0x80 && last.code != '\r') break;
    if (utf8proc_grapheme_break_stateful(grapheme_point(last.code), grapheme_point(next.code), &state)) break;
    last = next;
  }
  return at;
}

}  // namespace tamis::text

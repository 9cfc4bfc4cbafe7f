#include "data/spelling.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

namespace tamis::data {
namespace {

const utf8proc_uint8_t* as_utf8(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string case_folded(std::string_view text) {
  std::string result(text);
  if (std::ranges::any_of(text, [](unsigned char c) { return c >= 0x80; })) {
    utf8proc_uint8_t* mapped = nullptr;
    const auto size =
        utf8proc_map(as_utf8(text), std::ssize(text), &mapped,
                     static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD));
    const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
    if (size >= 0) result.assign(mapped, mapped + size);
  }
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

}  // namespace

char32_t take_character(std::string_view& text) {
  utf8proc_int32_t character = static_cast<unsigned char>(text.front());
  const auto size = character < 0x80 ? 1 : utf8proc_iterate(as_utf8(text), std::ssize(text), &character);
  text.remove_prefix(size > 0 ? static_cast<std::size_t>(size) : 1);
  return size > 0 ? static_cast<char32_t>(character) : U'\uFFFD';
}

bool is_blank(char32_t character) {
  if (character < 0x80) return character == ' ' || character == 0 || (character >= '\t' && character <= '\r');
  return character == 0x200B || character == 0xFEFF ||
         utf8proc_category(static_cast<utf8proc_int32_t>(character)) == UTF8PROC_CATEGORY_ZS;
}

std::string_view trimmed(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && is_blank(take_character(rest));) text = rest;
  while (!text.empty()) {
    std::size_t start = text.size() - 1;
    while (start > 0 && (static_cast<unsigned char>(text[start]) & 0xC0U) == 0x80U) --start;
    std::string_view last = text.substr(start);
    if (!is_blank(take_character(last)) || !last.empty()) break;
    text = text.substr(0, start);
  }
  return text;
}

std::string folded(std::string_view text) {
  std::string result = case_folded(trimmed(text));
  const auto both_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  result.erase(std::unique(result.begin(), result.end(), both_spaces), result.end());
  return result;
}

std::string column_key(std::string_view name) {
  constexpr std::size_t kLongestName = 1000;
  std::string key = folded(name.substr(0, kLongestName));
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

std::optional<double> parse_number(std::string_view cell, bool decimal_comma) {
  constexpr std::size_t kLongestNumber = 400;
  constexpr std::string_view kMinusSign = "\u2212";
  if (cell.size() > kLongestNumber) return std::nullopt;
  std::string text = case_folded(trimmed(cell));
  if (text.starts_with(kMinusSign)) text.replace(0, kMinusSign.size(), 1, '-');
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  if (decimal_comma) std::ranges::replace(text, ',', '.');
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::vector<std::string_view> split_at(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + separator.size());
  }
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && std::min(words.find(' ', at), words.size()) == end) return true;
  }
  return false;
}

bool is_prose(std::string_view cell) {
  constexpr char32_t kFirstUnspacedScript = 0x0E00;  // Thai
  int spaces = 0;
  int unspaced = 0;
  for (cell = trimmed(cell.substr(0, 1000)); !cell.empty();) {
    const char32_t character = take_character(cell);
    spaces += is_blank(character) ? 1 : 0;
    unspaced += character >= kFirstUnspacedScript ? 1 : 0;
  }
  return spaces >= 3 || unspaced >= 7;
}

}  // namespace tamis::data

// Escapes users' text for terminals and spreadsheets.
#include "escape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace tamis::cli {
namespace {

struct Control {
  unsigned code = 0;
  std::size_t bytes = 0;  // 0: the text starts with an ordinary character
};

Control leading_control(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  if (byte(0) < 0x20 || byte(0) == 0x7F) return {byte(0), 1};
  if (byte(0) == 0xC2 && byte(1) >= 0x80 && byte(1) <= 0x9F) return {byte(1), 2};
  if (byte(0) == 0xE2 && byte(1) == 0x80 && byte(2) >= 0xA8 && byte(2) <= 0xAE) return {0x1F80 + byte(2), 3};
  if (byte(0) == 0xE2 && byte(1) == 0x81 && byte(2) >= 0xA6 && byte(2) <= 0xA9) return {0x1FC0 + byte(2), 3};
  return {};
}

bool is_signed_number(std::string_view text) {
  if (!text.starts_with('-') && !text.starts_with('+')) return false;
  text.remove_prefix(1);
  if (text.empty() || (text[0] != '.' && (text[0] < '0' || text[0] > '9'))) return false;
  double number = 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size();
}

bool looks_like_formula(std::string_view text) {
  // Spreadsheets skip leading blanks on import, and those in East Asian locales accept the full-width signs.
  constexpr std::array<std::string_view, 8> kSigns{"=",      "+",      "-",      "@",
                                                   "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  while (!text.empty() && static_cast<unsigned char>(text[0]) <= ' ') text.remove_prefix(1);
  return std::any_of(kSigns.begin(), kSigns.end(), [&](auto sign) { return text.starts_with(sign); }) &&
         !is_signed_number(text);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const Control control = leading_control(text);
    if (control.bytes == 0) {
      shown += text[0];
    } else if (control.code == '\n') {
      shown += "\\n";
    } else if (control.code == '\t') {
      shown += "\\t";
    } else {
      shown += fmt::format("\\u{:04x}", control.code);
    }
    text.remove_prefix(std::max<std::size_t>(control.bytes, 1));
  }
  return shown;
}

std::string table_cell(std::string_view text, char delimiter) {
  // A spreadsheet may also part a CSV file at semicolons and tabs. In TSV, only a leading quote is special.
  const bool quote = text.starts_with('"') ||
                     text.find_first_of(delimiter == ',' ? ",;\t\r\n\"" : "\t\r\n") != std::string_view::npos;
  std::string cell = quote ? "\"" : "";
  if (looks_like_formula(text)) cell += '\'';
  for (const char c : text) cell.append(quote && c == '"' ? 2 : 1, c);
  if (quote) cell += '"';
  return cell;
}

}  // namespace tamis::cli

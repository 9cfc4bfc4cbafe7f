// Lays out numbers, times and tables.
#include "layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "escape.hpp"

namespace tamis::cli {

std::string with_commas(std::int64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string clock_time(double seconds) {
  if (!std::isfinite(seconds)) return "-:--";
  const std::int64_t whole = std::llround(std::max(seconds, 0.0));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  std::size_t end = bytes - std::min<std::size_t>(bytes, 3);
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return std::string(text.substr(0, end)) + "...";
}

std::size_t display_width(std::string_view text) {
  // fmt knows which characters are wide, but shows it only by how much it pads them.
  const std::size_t field = 2 * text.size() + 1;
  return field - (fmt::formatted_size("{:<{}}", text, field) - text.size());
}

std::string aligned(Grid grid, std::size_t left_columns) {
  std::vector<std::size_t> widths;
  for (auto& row : grid) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], display_width(row[i]));
    }
  }
  std::string lines;
  for (const auto& row : grid) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t gap = widths[i] - display_width(row[i]);
      line.append(i < left_columns ? 2 : 2 + gap, ' ').append(row[i]).append(i < left_columns ? gap : 0, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines.append(line).append("\n");
  }
  return lines;
}

std::string handed_on_words(std::int64_t handed_on, std::int64_t rows) {
  return fmt::format(
      "{} ({:.1f}%) handed on to the large model", with_commas(handed_on),
      100 * static_cast<double>(handed_on) / static_cast<double>(std::max<std::int64_t>(rows, 1)));
}

}  // namespace tamis::cli

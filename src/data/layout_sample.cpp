// A table's first lines, cut into cells as each possible separator would cut them.
#include "data/layout_sample.hpp"

#include <algorithm>
#include <utility>

#include "data/column_names.hpp"

namespace tamis::data {
namespace {

constexpr std::size_t kSampleLines = 100;
constexpr std::size_t kSampleBytes = std::size_t{1} << 20U;

int weigh_name(std::string_view cell, const LayoutHints& hints) {
  const std::string key = column_key(is_in_quotes(cell) ? cell.substr(1, cell.size() - 2) : cell);
  if (key.empty()) return 0;
  if (std::ranges::find(hints.required, key) != hints.required.end()) return 2;
  return is_usual_name(key) || std::ranges::find(hints.preferred, key) != hints.preferred.end() ? 1 : 0;
}

}  // namespace

bool is_in_quotes(std::string_view cell) {
  return cell.size() > 1 && cell.front() == '"' && cell.back() == '"';
}

Reading read_with(std::span<const std::string> lines, char separator, const LayoutHints& hints) {
  const bool quoting = separator != '\t' || hints.quoted_tabs;
  Reading reading{{separator, quoting, /*spaced=*/true}};
  RowParser parser(reading.dialect);
  for (std::size_t start = 0, line = 0; line < lines.size(); ++line) {
    const RowParser::Result result = parser.feed(lines[line], "\n");
    if (result == RowParser::Result::open_quote) continue;
    SampleRow row{std::exchange(start, line + 1), std::move(parser.cells())};
    if (result != RowParser::Result::row) {
      parser = RowParser(reading.dialect);
      if (result == RowParser::Result::stray_quote) row.cells.emplace_back(lines[line]);
    }
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      row.cells[i] = std::string(trimmed(row.cells[i]));
      row.filled += row.cells[i].empty() ? 0 : 1;
      const int weight = reading.rows.size() <= kMostTitleRows ? weigh_name(row.cells[i], hints) : 0;
      row.known_names += weight;
      if (weight > 0) row.known_column = i;
    }
    if (row.filled > 0 || result != RowParser::Result::row) reading.rows.push_back(std::move(row));
  }
  return reading;
}

std::vector<std::string> sample_lines(Input& input, std::string_view separators, const LayoutHints& hints) {
  std::vector<std::string> lines;
  const auto has_header = [&](char separator) {
    const Reading reading = read_with(lines, separator, hints);
    return !reading.rows.empty() && (!hints.header || reading.rows.front().known_names > 0);
  };
  for (std::size_t offset = 0; lines.size() < kSampleLines && offset < kSampleBytes;) {
    if (!input.line_ready(offset) && std::ranges::any_of(separators, has_header)) break;
    const std::optional<Line> line = input.peek_line(offset);
    // A huge row would be copied once for each separator, and says no more than the rows above it.
    if (!line || (line->bytes() > kSampleBytes && !lines.empty())) break;
    lines.emplace_back(line->text);
    offset += line->bytes();
  }
  return lines;
}

}  // namespace tamis::data

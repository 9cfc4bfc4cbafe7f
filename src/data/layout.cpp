#include "data/layout.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "data/column_names.hpp"
#include "data/quoting.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

constexpr std::size_t kSampleLines = 100;
constexpr std::size_t kSampleBytes = std::size_t{1} << 20U;
constexpr std::size_t kMostTitleRows = 20;

struct SampleRow {
  std::size_t line = 0;  // an index into the sampled lines
  std::vector<std::string> cells;
  std::size_t filled = 0;
  int known_names = 0;  // one that the user gave counts twice
  std::size_t known_column = 0;
};

// The sampled lines as one separator would have them, without the empty rows.
struct Reading {
  Dialect dialect;
  std::vector<SampleRow> rows;
};

bool is_in_quotes(std::string_view cell) {
  return cell.size() > 1 && cell.front() == '"' && cell.back() == '"';
}

int weigh_name(std::string_view cell, const LayoutHints& hints) {
  const std::string key = column_key(is_in_quotes(cell) ? cell.substr(1, cell.size() - 2) : cell);
  if (key.empty()) return 0;
  if (std::ranges::find(hints.required, key) != hints.required.end()) return 2;
  return is_usual_name(key) || std::ranges::find(hints.preferred, key) != hints.preferred.end() ? 1 : 0;
}

Reading read_with(std::span<const std::string> lines, char separator, const LayoutHints& hints) {
  const bool quoting = separator != '\t' || hints.quoted_tabs;
  Reading reading{{separator, quoting, /*spaced=*/separator != ' '}};
  set_quote(reading.dialect, hints.quote);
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

// Stops early on a pipe that has sent a header and may wait for an answer to its first row.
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

struct TableStart {
  const Reading* reading = nullptr;
  std::size_t row = 0;

  std::span<const SampleRow> rows() const { return std::span(reading->rows).subspan(row); }
};

std::optional<char> take_separator_line(Input& input) {
  const std::optional<Line> line = input.peek_line(0);
  if (!line) return std::nullopt;
  const std::string_view text = line->text.substr(line->text.starts_with('"') ? 1 : 0);
  if (text.size() < 5 || folded(text.substr(0, 4)) != "sep=") return std::nullopt;
  const char separator = text[4];
  if (text.find_first_not_of("\",;\t ", 5) != std::string_view::npos) return std::nullopt;
  input.take_line();
  return separator;
}

bool is_numeric(const std::string& cell) {
  return !cell.empty() && cell.find_first_of("0123456789") != std::string::npos &&
         cell.find_first_not_of("0123456789.,+- []") == std::string::npos;
}

// A label that comes again further down is no column's name. A whole row that does is a second header.
bool repeats_below(std::span<const SampleRow> rows, std::size_t column) {
  const std::vector<std::string>& top = rows.front().cells;
  return top.size() > 1 && !top[column].empty() &&
         std::ranges::any_of(rows.subspan(1), [&](const SampleRow& row) {
           return column < row.cells.size() && row.cells[column] == top[column] && row.cells != top;
         });
}

// A title is narrower than the table. Above a single column, only an empty line or a "#" sets it apart.
bool only_titles_above(const TableStart& start) {
  const SampleRow& top = start.rows().front();
  const auto above = std::span(start.reading->rows).first(start.row);
  const bool set_apart = top.cells.size() == 1 && !above.empty() && above.back().line + 1 < top.line;
  return std::ranges::all_of(above, [&](const SampleRow& row) {
    return row.filled > 0 && !row.cells.front().empty() &&
           (row.filled < top.filled || set_apart || row.cells.front().starts_with("# "));
  });
}

bool all_as_wide(const TableStart& start) {
  return std::ranges::all_of(start.rows(), [&](const SampleRow& row) {
    return row.cells.size() == start.rows().front().cells.size();
  });
}

// With no gap and no narrower row above it, a row may be in the middle of its table.
bool continues_rows_above(const TableStart& start) {
  const SampleRow& top = start.rows().front();
  const auto above = std::span(start.reading->rows).first(start.row);
  return !above.empty() && above.back().line + 1 == top.line &&
         std::ranges::all_of(above, [&](const SampleRow& row) { return row.filled >= top.filled; });
}

std::optional<TableStart> start_by_names(std::span<const Reading> readings) {
  std::optional<TableStart> best;
  // A title may be a usual name too, but it does not head a block of equally wide rows.
  const auto merit = [](const TableStart& start) {
    const SampleRow& top = start.rows().front();
    const bool heads_block = top.filled > 1 && start.rows().size() > 2 && all_as_wide(start);
    return std::tuple(top.known_names, heads_block, -static_cast<std::int64_t>(top.line), top.cells.size());
  };
  for (const Reading& reading : readings) {
    for (std::size_t index = 0; index < reading.rows.size(); ++index) {
      const TableStart start{&reading, index};
      const SampleRow& row = reading.rows[index];
      if (row.known_names == 0 || (best && merit(start) <= merit(*best))) continue;
      if (row.known_names == 1 && repeats_below(start.rows(), row.known_column)) continue;
      const bool sure = row.known_names > 1 && row.filled > 1 && reading.rows.front().known_names == 0 &&
                        (std::cmp_greater_equal(row.known_names, row.filled) || !continues_rows_above(start));
      if (sure || only_titles_above(start)) best = start;
    }
  }
  return best;
}

// The first row from which all are equally wide; failing that, the first row, cut into most cells.
TableStart start_by_shape(std::span<const Reading> readings, bool may_have_title) {
  for (std::size_t index = 0; index <= (may_have_title ? kMostTitleRows : 0); ++index) {
    for (const Reading& reading : readings) {
      if (index + 1 >= reading.rows.size()) continue;
      const TableStart start{&reading, index};
      const SampleRow& top = reading.rows[index];
      if (top.filled < 2 || !all_as_wide(start)) continue;
      const auto is_data = [](const std::string& cell) { return is_numeric(cell) || is_prose(cell); };
      if (index == 0 || (only_titles_above(start) && std::ranges::none_of(top.cells, is_data))) return start;
    }
  }
  const auto width = [](const Reading& reading) {
    return reading.rows.empty() ? 0 : reading.rows.front().cells.size();
  };
  return {&*std::ranges::max_element(readings, {}, width), 0};
}

bool starts_with_data(std::span<const SampleRow> rows) {
  const std::vector<std::string>& top = rows.front().cells;
  bool counts_from_zero = true;  // as pandas names columns
  bool has_value = false;
  for (std::size_t i = 0; i < top.size(); ++i) {
    counts_from_zero =
        counts_from_zero && (top[i].empty() || top[i] == std::to_string(i - (top[0].empty() ? 1 : 0)));
    const bool numbers_below = std::ranges::all_of(rows.subspan(1), [&](const SampleRow& row) {
      return i < row.cells.size() && is_numeric(row.cells[i]);
    });
    if (numbers_below && rows.size() > 1 && !is_numeric(top[i])) return false;
    has_value =
        has_value || (numbers_below && is_numeric(top[i])) || repeats_below(rows, i) || is_prose(top[i]);
  }
  return !counts_from_zero && has_value;
}

std::size_t count_real_columns(std::span<const SampleRow> rows) {
  const std::vector<std::string>& names = rows.front().cells;
  std::size_t columns = names.size();
  for (; columns > 1 && names[columns - 1].empty(); --columns) {
    const auto filled = std::ranges::count_if(rows, [&](const SampleRow& row) {
      return row.cells.size() >= columns && !row.cells[columns - 1].empty();
    });
    if (2 * filled > std::ssize(rows)) break;
  }
  return columns;
}

bool has_space_after_each(std::string_view line, char separator) {
  const std::vector<std::string_view> pieces = split_at(line, {&separator, 1});
  return pieces.size() > 1 && std::all_of(pieces.begin() + 1, pieces.end(),
                                          [](std::string_view piece) { return piece.starts_with(' '); });
}

}  // namespace

Layout find_layout(Input& input, const LayoutHints& hints) {
  const std::optional<char> stated = take_separator_line(input);
  std::string separators = stated ? std::string{*stated} : "\t;,";
  const std::vector<std::string> lines = sample_lines(input, separators, hints);
  if (!stated && hints.header && !lines.empty() && is_spaced_header(lines.front())) separators = " ";
  std::vector<Reading> readings;
  for (const char separator : separators) readings.push_back(read_with(lines, separator, hints));

  const std::optional<TableStart> named = hints.header ? start_by_names(readings) : std::nullopt;
  // With no names to go by, a TSV file's commas are no sign of columns.
  const TableStart start =
      named ? *named
            : start_by_shape(std::span(readings).first(hints.tabs_first ? 1 : readings.size()), hints.header);
  Layout layout{start.reading->dialect, input.line(), hints.header, named.has_value()};
  layout.dialect.spaced = false;
  if (start.rows().empty()) return layout;

  const SampleRow& top = start.rows().front();
  const std::string& top_line = lines[top.line];
  layout.header = named || (hints.header && !starts_with_data(start.rows()));
  const auto has_space = [](const std::string& cell) { return cell.find(' ') != std::string::npos; };
  layout.doubtful = named && top.known_names == 1 && top.filled > 1 &&
                    (starts_with_data(start.rows()) || std::ranges::any_of(top.cells, has_space));
  layout.columns = layout.header ? count_real_columns(start.rows()) : top.cells.size();
  if (layout.header || top.cells.size() > 1) layout.first_line += static_cast<std::int64_t>(top.line);
  if (top.cells.size() == 1 && !hints.tabs_first) layout.dialect = {Dialect::kOneColumn, /*quoting=*/true};
  layout.dialect.spaced = layout.header && has_space_after_each(top_line, layout.dialect.separator);
  // Quotes round a name, or round every cell, are a writer's and not part of the text.
  const auto all_quoted = [](const SampleRow& row) {
    return row.filled > 1 && std::ranges::all_of(row.cells, is_in_quotes);
  };
  layout.dialect.quoting = layout.dialect.quoting ||
                           (layout.header && std::ranges::any_of(top.cells, is_in_quotes)) ||
                           (start.rows().size() > 2 && std::ranges::all_of(start.rows(), all_quoted));
  set_quote(layout.dialect, hints.quote);
  const Lines table = Lines(lines).subspan(top.line);
  layout.dialect.escapes = has_escaped_quotes(table, layout.dialect);
  layout.row_names = layout.header && has_row_names(table, layout.dialect);
  if (layout.row_names) layout.columns = top.cells.size() + (top.cells.back().empty() ? 0 : 1);
  // R's write.table escapes quotes, and the first of them may be far down.
  const auto has_doubled = [](const std::string& line) { return line.find("\"\"") != std::string::npos; };
  if (top_line.starts_with('"') && (layout.row_names || separators == " ") && hints.quote.empty() &&
      std::ranges::none_of(table, has_doubled))
    layout.dialect.escapes = true;
  layout.single_quotes = hints.quote.empty() && has_single_quotes(lines, separators);
  return layout;
}

}  // namespace tamis::data

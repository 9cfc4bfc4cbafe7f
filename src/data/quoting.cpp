#include "data/quoting.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "data/column_names.hpp"

namespace tamis::data {
namespace {

// The rows up to the first fault, without the empty ones.
struct TrialReading {
  std::vector<std::vector<std::string>> rows;
  bool faulty = false;

  bool is_even() const {
    return !faulty && !rows.empty() && rows[0].size() > 1 &&
           std::ranges::all_of(rows, [&](const auto& row) { return row.size() == rows[0].size(); });
  }
};

TrialReading try_reading(Lines lines, Dialect dialect) {
  TrialReading reading;
  RowParser parser(dialect);
  for (std::size_t line = 0; line < lines.size() && !reading.faulty; ++line) {
    const RowParser::Result result = parser.feed(lines[line], "\n");
    if (result == RowParser::Result::open_quote) continue;
    reading.faulty = result != RowParser::Result::row;
    const auto is_filled = [](const std::string& cell) { return !trimmed(cell).empty(); };
    if (!reading.faulty && std::ranges::any_of(parser.cells(), is_filled))
      reading.rows.push_back(std::move(parser.cells()));
  }
  return reading;
}

}  // namespace

void set_quote(Dialect& dialect, const std::string& quote) {
  if (quote.empty()) return;
  dialect.quoting = quote != "none";
  if (!dialect.quoting) return;
  if (quote.size() != 1 || quote[0] <= ' ' || quote[0] > '~' || quote[0] == ',' || quote[0] == ';')
    refuse("@quote takes one ASCII character that is no separator, such as ', or none; not {}",
           in_quotes(quote));
  dialect.quote = quote[0];
}

bool is_spaced_header(std::string_view line) {
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) return false;
  const std::vector<std::string_view> names = split_at(line.substr(1, line.size() - 2), "\" \"");
  return names.size() > 1 && std::ranges::all_of(names, [](std::string_view name) {
           return name.find('"') == std::string_view::npos && !is_prose(name);
         });
}

bool has_row_names(Lines lines, Dialect dialect) {
  const TrialReading reading = try_reading(lines, dialect);
  if (reading.rows.size() < 2) return false;
  const std::vector<std::string>& header = reading.rows.front();
  // Each line may end in a separator.
  const std::size_t last = header.size() - (header.size() > 1 && header.back().empty() ? 1 : 0);
  std::set<std::string_view> names;
  bool numbered = true;
  bool last_filled = false;
  bool reads_on = false;
  std::size_t others = 0;
  for (const std::vector<std::string>& row : std::span(reading.rows).subspan(1)) {
    if (row == header) continue;
    if (row.size() != header.size() + 1 || !names.insert(row[0]).second) {
      ++others;
      continue;
    }
    numbered = numbered && !row[0].empty() && row[0].find_first_not_of("0123456789") == std::string::npos;
    reads_on = reads_on || row[last].starts_with(' ');
    last_filled = last_filled || !trimmed(row[last]).empty();
  }
  if (!last_filled || header[0].empty()) return false;
  if (lines[0].starts_with('"') && lines[1].starts_with('"'))
    return others == 0 || (numbered && names.size() > 4 * others);
  // Without R's quotes, the extra cell may as well come from a separator in each text.
  constexpr std::size_t kTellingRows = 3;
  const bool ids_come_first = is_bookkeeping(header[0]) || is_one_of(column_key(header[0]), "no nr n #");
  return others == 0 && numbered && names.size() >= kTellingRows && !ids_come_first && !reads_on;
}

bool has_escaped_quotes(Lines lines, Dialect dialect) {
  const auto has_escape = [](const std::string& line) { return line.find("\\\"") != std::string::npos; };
  if (!dialect.quoting || dialect.quote != '"' || std::ranges::none_of(lines, has_escape)) return false;
  if (!try_reading(lines, dialect).faulty) return false;
  dialect.escapes = true;
  return !try_reading(lines, dialect).faulty;
}

bool has_single_quotes(Lines lines, std::string_view separators) {
  return std::ranges::any_of(separators, [&](char separator) {
    const auto opens_cell = [&](const std::string& line) {
      return line.starts_with('\'') || line.find(std::string{separator, '\''}) != std::string::npos;
    };
    const auto quoted = std::ranges::count_if(lines, opens_cell);
    if (quoted == 0) return false;
    const TrialReading single = try_reading(lines, {.separator = separator, .quote = '\''});
    return single.is_even() &&
           (std::ssize(single.rows) == quoted || !try_reading(lines, {.separator = separator}).is_even());
  });
}

}  // namespace tamis::data

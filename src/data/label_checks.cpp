#include "data/label_checks.hpp"

#include <algorithm>
#include <set>

#include "base/notes.hpp"
#include "data/label_cells.hpp"
#include "data/label_column.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

bool is_letter_or_digit(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Whether a bracket was parted from its fellow. Faces, "1) billing" and "(0, 10]" are names.
bool is_piece_of_list(std::string_view name) {
  if (name.starts_with(']') || name.ends_with('[')) return false;  // intervals, as the French write them
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = name[at];
    if (c == '(' || c == '[' || c == '{') open.push_back(at);
    if (c != ')' && c != ']' && c != '}') continue;
    if (!open.empty()) {
      open.pop_back();
    } else if (at > 0 && std::ranges::any_of(name.substr(0, at), is_letter_or_digit) &&
               (name[at - 1] == '"' || name[at - 1] == '\'' ||
                (c != ')' && is_letter_or_digit(name[at - 1])))) {
      return true;
    }
  }
  return std::ranges::any_of(open, [&](std::size_t at) {
    const std::string_view after = name.substr(at + 1);
    return std::ranges::any_of(after, is_letter_or_digit) && !after.starts_with(':') &&
           !after.starts_with("-:");
  });
}

void check_not_available(const Dataset& dataset, const LabelCounts& counts, const LabelOptions& options,
                         bool from_r) {
  const auto found = counts.find("NA");
  if (found == counts.end() || label_text(dataset, found->second.first_row) != "NA") return;
  // Beside names, it may be a place.
  const auto is_value = [](const auto& entry) {
    return entry.first == "NA" || parse_number(entry.first) || is_one_of(folded(entry.first), "true false");
  };
  const MarkedText fault =
      worded("{}: the label in column {} is \"NA\", which marks a missing value in R ({})",
             dataset.where(found->second.first_row), in_quotes(dataset.label_columns.front()),
             counted(found->second.rows, "row"));
  if (options.task || !(from_r || std::ranges::all_of(counts, is_value))) {
    warn(options.observer, "{}; it is taken as a label@[, but @skip_label NA leaves those rows out@]", fault);
  } else {
    refuse("{}; fill it in, leave those rows out with @skip_label NA, or give @task if it is a label", fault);
  }
}

// R prints the ids 1, 2 and 3 as "1:3".
void check_not_range(const Dataset& dataset, std::string_view name, std::size_t row) {
  const std::vector<std::string_view> ends = split_at(name, ":");
  if (ends.size() != 2 || !parse_number(ends[0]) || !parse_number(ends[1])) return;
  refuse(
      "{}: the label {} is how R prints a run of ids; join each row's ids with paste(ids, collapse = \",\")",
      dataset.where(row), in_quotes(name));
}

// The Hub's data sets give -1 to a row that has no label, and PyTorch's losses ignore -100.
bool is_placeholder(double number) { return number == -1 || number == -100; }

// The one negative number below two or more ids, unless it ends a scale such as -1, 0 and 1.
std::optional<double> placeholder_among_ids(const std::map<double, std::size_t>& rows_of,
                                            std::size_t all_rows) {
  if (rows_of.size() < 3) return std::nullopt;
  const auto [lowest, rows] = *rows_of.begin();
  if (lowest >= 0 || std::next(rows_of.begin())->first < 0) return std::nullopt;
  const bool rare = 20 * rows <= all_rows;
  return lowest != -rows_of.rbegin()->first || rare ? std::optional(lowest) : std::nullopt;
}

}  // namespace

void warn_of_placeholders(const Dataset& dataset, const LabelCounts& counts, Observer* observer) {
  const auto tell = [&](const std::string& label, std::size_t rows) {
    warn(observer,
         "{}: the label {} ({}) is taken as a class, but often marks a row that has none@[; @skip_label {} "
         "leaves those rows out@]",
         dataset.files.front(), label, counted(rows, "row"), label == "\\N" ? "'\\N'" : label);
  };
  std::map<double, std::size_t> rows_of;
  bool names = false;
  for (const auto& [name, count] : counts) {
    if (const std::optional<double> number = parse_number(name)) {
      rows_of[*number] += count.rows;
    } else if (name == "\\N" || is_one_of(folded(name), "null n/a")) {
      tell(name, count.rows);
    } else {
      names = true;
    }
  }
  if (names && rows_of.size() == 1) {
    const auto [number, rows] = *rows_of.begin();
    if (is_placeholder(number)) tell(fmt::format("{}", number), rows);
  } else if (const auto lowest = placeholder_among_ids(rows_of, dataset.size())) {
    tell(fmt::format("{}", *lowest), rows_of[*lowest]);
  }
}

void warn_of_placeholder_among_shares(const Dataset& dataset, std::span<const double> numbers,
                                      Observer* observer) {
  const double lowest = std::ranges::min(numbers);
  const auto is_share = [&](double number) { return number == lowest || (number >= 0 && number <= 1); };
  if (!is_placeholder(lowest) || !std::ranges::all_of(numbers, is_share)) return;
  warn(observer,
       "{}: the label {} ({}) is taken as a value, but all others lie from 0 to 1@[; if it marks a row that "
       "has "
       "none, @skip_label {} leaves those rows out@]",
       dataset.files.front(), lowest, counted(std::ranges::count(numbers, lowest), "row"), lowest);
}

void check_not_universal(const Dataset& dataset, std::string_view name, std::size_t rows) {
  // In a handful of rows it may be chance.
  constexpr std::size_t kTellingRows = 10;
  if (rows < dataset.size() || rows < kTellingRows) return;
  refuse(
      "{}: every row has the label {}, so nothing can be learned of it; check how the cells are written, "
      "remove "
      "it, or list the labels in a file for @labels to keep it",
      dataset.files.front(), in_quotes(name));
}

void check_found_labels(const Dataset& dataset, Cells cells, const LabelCounts& counts,
                        const LabelOptions& options) {
  const bool from_r = std::ranges::any_of(cells, is_written_by_r, &DistinctCell::text);
  std::map<std::string, std::size_t> full_rows;
  for (const auto& [name, count] : counts) {
    if (is_piece_of_list(name)) {
      refuse(
          "{}: the label {} has unbalanced brackets, so it seems to be a piece of {}; mend the cell, give "
          "@label_separator, or list the labels in a file for @labels if it is a name",
          dataset.where(count.first_row), in_quotes(name), in_quotes(label_text(dataset, count.first_row)));
    }
    if (from_r) check_not_range(dataset, name, count.first_row);
    full_rows[label_key(name)] += count.full_rows;
  }
  check_not_available(dataset, counts, options, from_r);
  // With one label, the refusal of a single class says more.
  if (full_rows.size() < 2) return;
  for (const auto& [name, count] : counts) check_not_universal(dataset, name, full_rows[label_key(name)]);
  warn_of_placeholders(dataset, counts, options.observer);
}

}  // namespace tamis::data

#include "data/label_checks.hpp"

#include <algorithm>
#include <set>

#include "base/notes.hpp"
#include "data/label_cells.hpp"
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

void check_not_available(const Dataset& dataset, const LabelCounts& counts, const LabelOptions& options) {
  const auto found = counts.find("NA");
  if (found == counts.end() || label_text(dataset, found->second.first_row) != "NA") return;
  // Beside EU and APAC, or DE and FR, it is a place.
  const auto is_code = [](const auto& entry) {
    return entry.first.size() <= 5 &&
           std::ranges::all_of(entry.first, [](char c) { return c >= 'A' && c <= 'Z'; }) &&
           !parse_flag(entry.first);
  };
  const MarkedText fault =
      worded("{}: the label in column {} is \"NA\", which marks a missing value in R ({})",
             dataset.where(found->second.first_row), in_quotes(dataset.label_columns.front()),
             counted(found->second.rows, "row"));
  if (options.task || std::ranges::all_of(counts, is_code)) {
    warn(options.observer, "{}; it is taken as a label@[, but @skip_label NA leaves those rows out@]", fault);
  } else {
    refuse("{}; fill it in, leave those rows out with @skip_label NA, or give @task if it is a label", fault);
  }
}

// The Hub's data sets give -1 to a row that has no label, and PyTorch's losses ignore -100.
void warn_of_placeholder(const Dataset& dataset, const LabelCounts& counts, Observer* observer) {
  std::map<double, std::size_t> rows_of;
  for (const auto& [name, count] : counts) {
    const std::optional<double> number = parse_number(name);
    if (!number) return;
    rows_of[*number] += count.rows;
  }
  if (rows_of.size() < 3) return;
  const auto [lowest, rows] = *rows_of.begin();
  if (lowest >= 0 || std::next(rows_of.begin())->first < 0) return;
  const double highest = rows_of.rbegin()->first;
  const bool rare = 20 * rows <= dataset.size();
  if (lowest == -highest && !rare) return;  // a scale, such as -1, 0 and 1
  warn(observer,
       "{}: the label {} ({}) is taken as a class, but often marks a row that has none@[; @skip_label {} "
       "leaves "
       "those rows out@]",
       dataset.files.front(), lowest, counted(rows, "row"), lowest);
}

}  // namespace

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

void check_found_labels(const Dataset& dataset, const LabelCounts& counts, const LabelOptions& options) {
  std::map<std::string, std::size_t> full_rows;
  for (const auto& [name, count] : counts) {
    if (is_piece_of_list(name)) {
      refuse(
          "{}: the label {} has unbalanced brackets, so it seems to be a piece of {}; mend the cell, give "
          "@label_separator, or list the labels in a file for @labels if it is a name",
          dataset.where(count.first_row), in_quotes(name), in_quotes(label_text(dataset, count.first_row)));
    }
    full_rows[label_key(name)] += count.full_rows;
  }
  check_not_available(dataset, counts, options);
  // With one label, the refusal of a single class says more.
  if (full_rows.size() < 2) return;
  for (const auto& [name, count] : counts) check_not_universal(dataset, name, full_rows[label_key(name)]);
  warn_of_placeholder(dataset, counts, options.observer);
}

}  // namespace tamis::data

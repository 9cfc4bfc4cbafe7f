#include "data/label_cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "data/limits.hpp"
#include "data/literal.hpp"
#include "data/span_cells.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

// "1,234", but not "0,234" or "1,23".
bool may_group_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && !cell.starts_with('0');
}

void check_decimal_marks(const Dataset& dataset, std::size_t column) {
  std::optional<std::size_t> doubtful;
  std::vector<bool> proven(dataset.files.size());
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    const std::string_view cell = trimmed(dataset.label_cell(row, column));
    if (cell.find(',') != std::string_view::npos &&
        (dataset.places[row].decimal_commas || !may_group_thousands(cell))) {
      proven[dataset.places[row].file] = true;
    }
  }
  for (std::size_t row = 0; row < dataset.size() && !doubtful; ++row) {
    std::string cell(trimmed(dataset.label_cell(row, column)));
    // Where commas are decimal marks, it is a point that may stand between thousands.
    if (proven[dataset.places[row].file]) {
      std::erase(cell, ',');
      std::ranges::replace(cell, '.', ',');
    }
    if (may_group_thousands(cell)) doubtful = row;
  }
  if (doubtful) {
    refuse("{}: {} may have a decimal mark or a mark between thousands; write the column's numbers as 1234.5",
           dataset.where(*doubtful), in_quotes(dataset.label_cell(*doubtful, column)));
  }
}

LabelList checked_list(const Dataset& dataset, std::size_t row, LabelList list) {
  const std::string& column = dataset.label_columns.front();
  if (!list.fault.empty() &&
      !spans_in(dataset.label_cell(row)).value_or(std::vector<WrittenSpan>()).empty()) {
    refuse("{}: the label {} {}; to learn its entities, give @task tags", dataset.where(row),
           in_quotes(dataset.label_cell(row)), list.fault);
  }
  if (!list.fault.empty()) {
    refuse("{}: the label {} {}; {}", dataset.where(row), in_quotes(dataset.label_cell(row)), list.fault,
           list.field.empty() ? worded("correct it, or check @label")
                              : worded("correct it, or name a field of it, as in @label {}",
                                       in_quotes(column + "." + list.field)));
  }
  for (const ListedLabel& item : list.items) {
    if (item.name.size() <= kMaxLabelBytes) continue;
    refuse("{}: the label in column {} is longer than the limit of {} bytes; check @label",
           dataset.where(row), in_quotes(column), kMaxLabelBytes);
  }
  return list;
}

}  // namespace

bool is_whole(double number) { return std::abs(number) < 1e15 && number == std::floor(number); }

std::string label_key(std::string_view label) {
  label = unwrapped(label);
  const std::optional<double> number = parse_number(label, /*decimal_comma=*/true);
  if (number && is_whole(*number)) return std::to_string(static_cast<std::int64_t>(*number));
  return folded(label);
}

std::optional<bool> parse_flag(std::string_view cell) {
  const std::string key = column_key(cell);
  if (is_one_of(key, "true yes positive")) return true;
  if (is_one_of(key, "false no negative")) return false;
  return std::nullopt;
}

bool marks_missing_value(std::string_view cell) {
  return is_one_of(cell, "nan NaN <NA> #N/A #VALUE! #REF! #DIV/0! #NAME? #NUM! #NULL!");
}

std::string_view label_text(const Dataset& dataset, std::size_t row, std::size_t column) {
  return unwrapped(trimmed(dataset.label_cell(row, column)));
}

std::string_view required_label(const Dataset& dataset, std::size_t row, std::size_t column) {
  const std::string_view cell = label_text(dataset, row, column);
  if (!cell.empty() && !marks_missing_value(cell)) return cell;
  if (cell.empty() && dataset.label_columns.size() > 1) {
    refuse(
        "{}: the label in column {} is empty; fill it in, with 0 if the label does not apply, or remove the "
        "row",
        dataset.where(row), in_quotes(dataset.label_columns[column]));
  }
  refuse(
      "{}: the label in column {} is {}; fill it in or remove the row@[, or leave out all such with "
      "@skip_label NA@]",
      dataset.where(row), in_quotes(dataset.label_columns[column]),
      cell.empty() ? "empty" : in_quotes(cell) + ", which marks a missing value");
}

std::vector<double> column_numbers(const Dataset& dataset, std::size_t column, bool flags) {
  std::vector<double> numbers;
  numbers.reserve(dataset.size());
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    const std::string_view cell = required_label(dataset, row, column);
    std::optional<double> number = parse_number(cell, /*decimal_comma=*/true);
    if (!number && flags) {
      if (const std::optional<bool> flag = parse_flag(cell)) number = *flag ? 1 : 0;
    }
    if (!number || std::abs(*number) > std::numeric_limits<float>::max()) {
      refuse("{}: {} in column {} is not a number{}; write it plainly, as in {}", dataset.where(row),
             in_quotes(cell), in_quotes(dataset.label_columns[column]),
             number ? " that 32 bits can hold" : "", flags ? "0 or 1" : "1234.5");
    }
    numbers.push_back(*number);
  }
  check_decimal_marks(dataset, column);
  return numbers;
}

LabelList required_list(const Dataset& dataset, std::size_t row, std::string_view separator) {
  return checked_list(dataset, row, read_label_list(required_label(dataset, row), separator));
}

LabelList required_classes(const Dataset& dataset, std::size_t row, bool lists) {
  const std::string_view cell = required_label(dataset, row);
  LabelList list = lists && is_enclosed(cell) ? read_label_list(cell) : LabelList();
  if (!list.written && list.items.empty()) list = {{{std::string(cell)}}};
  list = checked_list(dataset, row, std::move(list));
  if (!list.scored && list.items.size() != 1) {
    refuse("{}: the label {} lists {}, but a single-label task takes one a row; correct it, or check @task",
           dataset.where(row), in_quotes(cell), counted(list.items.size(), "label"));
  }
  return list;
}

LabelIndex::LabelIndex(std::span<const std::string> names) : size_(names.size()) {
  for (std::size_t id = 0; id < names.size(); ++id) {
    exact_.emplace(names[id], id);
    by_key_.emplace(label_key(names[id]), id);
    numbers_ = numbers_ && parse_number(names[id]);
  }
}

std::optional<std::size_t> LabelIndex::by_name(std::string_view label) const {
  if (const auto found = exact_.find(std::string(label)); found != exact_.end()) return found->second;
  const auto found = by_key_.find(label_key(label));
  return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> LabelIndex::by_number(std::string_view label) const {
  const std::optional<double> id = parse_number(label, /*decimal_comma=*/true);
  if (numbers_ || !id || !is_whole(*id) || *id < 0 || *id >= static_cast<double>(size_)) return std::nullopt;
  return static_cast<std::size_t>(*id);
}

}  // namespace tamis::data

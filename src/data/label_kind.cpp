// Tells from the label cells what kind of task they describe.
#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "data/label_cells.hpp"
#include "data/labels.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

// Each distinct cell of the one label column, trimmed, with the first row that has it.
using FirstRows = std::map<std::string_view, std::size_t>;

bool all_probabilities(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return number >= 0 && number <= 1; });
}

// A name may have a comma in it, so cells are lists only if they share an item.
bool cells_share_items(const FirstRows& cells) {
  std::map<std::string, std::set<std::string>> lists_with;
  for (const auto& [cell, row] : cells) {
    std::vector<std::string> keys = split_labels(cell, "");
    std::string list;
    for (std::string& key : keys) list += (key = label_key(key)) + '\n';
    for (const std::string& key : keys) {
      lists_with[key].insert(list);
      if (lists_with[key].size() > 1) return true;
    }
  }
  return false;
}

// Every cell is a number if commas are decimal marks, but "4,27" is also two label ids.
bool commas_part_ids(const Dataset& dataset, const FirstRows& cells, const LabelOptions& options) {
  const std::string column = column_key(dataset.label_columns.front());
  const bool named_as_list = is_one_of(column, "labels tags categories");
  std::optional<std::size_t> doubtful;
  for (const auto& [cell, row] : cells) {
    const std::size_t comma = cell.find(',');
    if (comma == std::string_view::npos) continue;
    const std::string_view fraction = cell.substr(comma + 1);
    const bool never_ids = cell.starts_with('-') || (fraction.size() > 1 && fraction.starts_with('0')) ||
                           cell.substr(0, comma) == fraction;
    if (never_ids) return false;
    if (!options.names_file.empty() || named_as_list || !dataset.places[row].decimal_commas) {
      doubtful = std::min(row, doubtful.value_or(row));
    }
  }
  if (!doubtful) return false;
  if (!options.names_file.empty() || (named_as_list && !dataset.places[*doubtful].decimal_commas))
    return true;
  if (is_one_of(column, "score rating stars")) return false;
  refuse(
      "{}: the label {} may be a number with a decimal comma or a list of two ids; add @task regression or "
      "@label_separator ,",
      dataset.where(*doubtful), in_quotes(dataset.label_cell(*doubtful)));
}

LabelKind kind_of_numbers(const Dataset& dataset, const LabelOptions& options) {
  const std::vector<double> numbers = column_numbers(dataset, 0, /*flags=*/false);
  if (!std::ranges::all_of(numbers, is_whole)) {
    if (all_probabilities(numbers)) return LabelKind::soft;
    return options.task ? LabelKind::classes : LabelKind::values;
  }
  constexpr std::size_t kManyClasses = 30;
  const std::set<double> distinct(numbers.begin(), numbers.end());
  const double range = *distinct.rbegin() - *distinct.begin();
  // Class ids leave few gaps. A small sample of many classes leaves more, but they stay small numbers.
  const bool scattered = range > 4 * static_cast<double>(distinct.size());
  if (!options.task && options.names_file.empty() && distinct.size() > kManyClasses && scattered) {
    refuse(
        "{}: column {} has {} different whole numbers, which may be amounts or the codes of classes; add "
        "@task regression or @task single-label",
        dataset.files.front(), in_quotes(dataset.label_columns.front()), distinct.size());
  }
  return LabelKind::classes;
}

LabelKind kind_of_columns(const Dataset& dataset, const LabelOptions& options) {
  for (std::size_t column = 0; column < dataset.label_columns.size() && !options.task; ++column) {
    const std::vector<double> numbers = column_numbers(dataset, column, /*flags=*/true);
    // One stray 2 or -1 among 0s and 1s is a fault to report, not a reason for regression.
    const auto inside =
        std::ranges::count_if(numbers, [](double number) { return number >= 0 && number <= 1; });
    if (10 * inside < 8 * std::ssize(numbers)) return LabelKind::values;
  }
  return LabelKind::columns;
}

}  // namespace

LabelKind find_label_kind(const Dataset& dataset, const LabelOptions& options) {
  if (dataset.label_columns.size() > 1) return kind_of_columns(dataset, options);

  FirstRows cells;
  std::size_t numbers = 0;
  std::optional<std::size_t> first_word;
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    const std::string_view cell = trimmed(dataset.label_cell(row));
    if (cell.empty()) continue;
    cells.emplace(cell, row);
    if (parse_number(cell, /*decimal_comma=*/true)) {
      ++numbers;
    } else if (!first_word) {
      first_word = row;
    }
  }
  if (!first_word) {
    return !options.task && commas_part_ids(dataset, cells, options) ? LabelKind::lists
                                                                     : kind_of_numbers(dataset, options);
  }
  if (options.task) return LabelKind::classes;

  const auto has = [&](auto test) { return std::ranges::any_of(cells, test, &FirstRows::value_type::first); };
  const bool fractions = has([](std::string_view cell) { return !is_whole(parse_number(cell).value_or(0)); });
  const bool sentences = has([](std::string_view cell) { return cell.size() > 200 && is_prose(cell); });
  if (has(is_bracketed) || (!fractions && !sentences && cells_share_items(cells))) return LabelKind::lists;
  if (2 * numbers > dataset.size() && options.names_file.empty()) {
    refuse(
        "{}: the label {} is not a number, as most others are; correct it, or add @task single-label if it "
        "is a class",
        dataset.where(*first_word), in_quotes(required_label(dataset, *first_word)));
  }
  return LabelKind::classes;
}

}  // namespace tamis::data

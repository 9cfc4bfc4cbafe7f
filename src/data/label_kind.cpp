// Tells from the label cells what kind of task they describe.
#include <algorithm>
#include <set>

#include "base/notes.hpp"
#include "data/declared_labels.hpp"
#include "data/label_cells.hpp"
#include "data/label_checks.hpp"
#include "data/label_column.hpp"
#include "data/labels.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

bool all_probabilities(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return number >= 0 && number <= 1; });
}

// "1,0" and "101" are numbers too.
bool numbers_are_flags(const Dataset& dataset, Cells cells, Observer* observer) {
  const std::optional<std::size_t> width = indicator_width(cells);
  if (!width) return false;
  if (*width == 2) {
    return !is_one_of(column_key(dataset.label_columns.front()), "score rating stars") &&
           std::ranges::any_of(cells, [](const DistinctCell& cell) { return cell.text.ends_with(",1"); });
  }
  if (std::ranges::any_of(cells, [](const DistinctCell& cell) { return cell.text.starts_with('0'); })) {
    warn(observer,
         "{}: labels such as {} are taken as classes; add @task multi-label if each digit is a label",
         dataset.files.front(), in_quotes(cells.front().text));
  }
  return false;
}

// Every cell is a number if commas are decimal marks, but "4,27" is also two label ids.
bool commas_part_ids(const Dataset& dataset, Cells cells, const LabelOptions& options) {
  const std::string column = column_key(dataset.label_columns.front());
  const bool named_as_list = is_one_of(column, "labels tags categories");
  std::optional<std::size_t> doubtful;
  for (const auto& [cell, row, rows] : cells) {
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

void warn_of_wide_commas(const Dataset& dataset, Cells cells, Observer* observer) {
  constexpr std::string_view kWideComma = "\uFF0C";
  const auto cell = std::ranges::find_if(
      cells, [&](const DistinctCell& one) { return one.text.find(kWideComma) != std::string_view::npos; });
  if (cell == cells.end()) return;
  warn(observer, "{}: the label {} is taken as one number; add @label_separator '{}' if it lists two ids",
       dataset.where(cell->first_row), in_quotes(cell->text), kWideComma);
}

LabelKind kind_of_numbers(const Dataset& dataset, const LabelOptions& options) {
  std::vector<double> numbers = column_numbers(dataset, 0, /*flags=*/false);
  if (!std::ranges::all_of(numbers, is_whole)) {
    if (all_probabilities(numbers)) return LabelKind::soft;
    if (!options.task) warn_of_placeholder_among_shares(dataset, numbers, options.observer);
    return options.task ? LabelKind::classes : LabelKind::values;
  }
  constexpr std::size_t kManyClasses = 30;
  std::ranges::sort(numbers);
  const std::span distinct(numbers.begin(), std::unique(numbers.begin(), numbers.end()));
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
  if (dataset.is_tagged()) return LabelKind::marks;
  if (dataset.label_columns.size() > 1) return kind_of_columns(dataset, options);
  if (const auto declared = declared_kind(dataset, options))
    return options.task ? LabelKind::classes : *declared;

  const std::vector<DistinctCell> cells = distinct_cells(dataset);
  std::size_t numbers = 0;
  std::optional<std::size_t> first_word;
  for (const DistinctCell& cell : cells) {
    if (parse_number(cell.text, /*decimal_comma=*/true)) {
      numbers += cell.rows;
    } else if (!first_word) {
      first_word = cell.first_row;
    }
  }
  if (!first_word) {
    const bool lists = !options.task && (numbers_are_flags(dataset, cells, options.observer) ||
                                         commas_part_ids(dataset, cells, options));
    if (!lists && !options.task) warn_of_wide_commas(dataset, cells, options.observer);
    return lists ? LabelKind::lists : kind_of_numbers(dataset, options);
  }
  if (options.task || are_distinct_pairs(cells) || are_shares_of_classes(cells)) return LabelKind::classes;

  const auto has = [&](auto test) { return std::ranges::any_of(cells, test, &DistinctCell::text); };
  const bool fractions = has([](std::string_view cell) { return !is_whole(parse_number(cell).value_or(0)); });
  const bool sentences = has([](std::string_view cell) {
    return cell.size() > 200 &&
           std::ranges::any_of(read_label_list(cell).items, is_prose, &ListedLabel::name);
  });
  if (are_written_lists(cells) || indicator_width(cells) || (!fractions && !sentences && share_items(cells)))
    return LabelKind::lists;
  if (2 * numbers > dataset.size() && options.names_file.empty()) {
    refuse(
        "{}: the label {} is not a number, as most others are; correct it, @[leave its rows out with "
        "@skip_label, @]or add @task single-label if it is a class",
        dataset.where(*first_word), in_quotes(required_label(dataset, *first_word)));
  }
  return LabelKind::classes;
}

}  // namespace tamis::data

#include "data/dataset.hpp"

#include <algorithm>
#include <cmath>

#include "base/notes.hpp"
#include "data/column_profile.hpp"
#include "data/declared_labels.hpp"
#include "data/label_filter.hpp"
#include "data/limits.hpp"
#include "data/marks.hpp"
#include "data/spelling.hpp"
#include "data/split_names.hpp"
#include "data/tagged_columns.hpp"
#include "data/text_columns.hpp"

namespace tamis::data {
namespace {

template <class T>
void append_all(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

std::vector<std::string> name_if_given(const std::string& name) {
  return name.empty() ? std::vector<std::string>{} : std::vector{name};
}

std::unique_ptr<Table> open_labelled(const fs::path& file, const DatasetOptions& options) {
  TableRequest request{options.table.text, options.preferred_text, /*labelled=*/true, options.observer,
                       options.tagged};
  append_all(request.required, options.table.label);
  append_all(request.required, name_if_given(options.table.by));
  append_all(request.required, name_if_given(options.group));
  append_all(request.required, name_if_given(options.weight));
  append_all(request.preferred, options.preferred_label);
  std::unique_ptr<Table> table = with_derived_columns(open_table(file, options.table, request), request);
  if (table->sample().empty())
    refuse("{}: the file has no rows; give one with labelled texts", table->name());
  return table;
}

Columns choose_labels(Table& table, const Columns& taken, Observer* observer) {
  Columns labels = obvious_label_columns(table, taken);
  if (labels.empty()) {
    refuse(
        "{}: cannot tell which column holds the label; give @label one or more of {}, or use a file that has "
        "labels",
        table.name(), likely_labels(table));
  }
  note(observer, "{}: the {} {}@[; @label chooses another@]", table.name(),
       labels.size() == 1 ? "label is in column" : "labels are in columns",
       quoted_list(column_names(table, labels)));
  return labels;
}

void check_distinct(const Table& table, const Columns& texts, const Columns& labels) {
  for (const std::size_t label : labels) {
    const std::string name = in_quotes(table.columns()[label]);
    if (std::ranges::count(labels, label) > 1) refuse("{}: @label has column {} twice", table.name(), name);
    if (std::ranges::count(texts, label) > 0) {
      refuse("{}: column {} cannot be both the text and the label; check @text and @label", table.name(),
             name);
    }
  }
}

// A later file may call its one label column something else, but several are told apart only by name.
void check_like_first(const Dataset& dataset, const Table& table, const Columns& texts,
                      const Columns& labels) {
  if (!texts.empty() && !dataset.text_columns.empty() && texts.size() != dataset.text_columns.size()) {
    refuse("{}: its text is in {}, but in {} it is in {}; all files must hold single texts, or all pairs",
           table.name(), quoted_list(column_names(table, texts)), dataset.files.front(),
           quoted_list(dataset.text_columns));
  }
  if (labels.size() != dataset.label_columns.size() ||
      (labels.size() > 1 && labels != find_columns(table, dataset.label_columns))) {
    refuse("{}: its labels are in {}, but in {} they are in {}; give the files the same label columns",
           table.name(), quoted_list(column_names(table, labels)), dataset.files.front(),
           quoted_list(dataset.label_columns));
  }
}

// A spreadsheet's row of totals would pass for one more class, or for a huge value.
void check_not_totals(const Dataset& dataset, std::size_t first_row, const Row& last) {
  const auto says_total = [](const std::string& cell) {
    return is_one_of(column_key(cell), "total totals total: sum grandtotal");
  };
  const std::size_t last_row = dataset.size() - 1;
  if (!says_total(dataset.texts[last_row].first) && std::ranges::none_of(last.cells, says_total)) return;
  const auto value = [&](std::size_t row) {
    return parse_number(dataset.label_cell(row), /*decimal_comma=*/true).value_or(0);
  };
  double sum = 0;
  for (std::size_t row = first_row; row < last_row; ++row) sum += value(row);
  if (sum > 1 && std::abs(value(last_row) - sum) < 0.01 * sum) {
    refuse("{}: this row holds the totals of those above it; remove it", dataset.where(last_row));
  }
}

float weight_in(const Table& table, const Row& row, std::size_t column) {
  constexpr double kHeaviest = 1e12;
  const double weight = parse_number(trimmed(row.cells[column]), table.has_decimal_commas()).value_or(-1);
  if (weight < 0 || weight > kHeaviest) {
    refuse("{}: its @weight is {}, and must be a number from 0 to {:g}", table.where(row.line),
           in_quotes(row.cells[column]), kHeaviest);
  }
  return static_cast<float>(weight);
}

bool is_full(const Dataset& dataset, const DatasetOptions& options) {
  return options.limit > 0 && std::ssize(dataset.texts) >= options.limit;
}

void append_file(Dataset& dataset, const fs::path& file, const DatasetOptions& options) {
  const std::unique_ptr<Table> table = open_labelled(file, options);
  const Columns by = require_columns(*table, name_if_given(options.table.by), "@by");
  const Columns group = require_columns(*table, name_if_given(options.group), "@group");
  const Columns weight = require_columns(*table, name_if_given(options.weight), "@weight");
  Columns labels = require_columns(*table, options.table.label, "@label");
  const std::optional<TaggedColumns> tagged = find_tagged_columns(*table, labels, options);
  if (tagged) labels = {tagged->label};
  if (labels.empty()) labels = find_preferred(*table, options.preferred_label);
  const TextColumns text(*table, {options.table.text, tagged ? tagged->text : options.preferred_text, labels,
                                  options.observer, tagged.has_value()});
  if (labels.empty()) {
    Columns taken = text.strings();
    append_all(taken, group);
    append_all(taken, weight);
    Columns taken_with_by = taken;
    append_all(taken_with_by, by);
    // Metrics may be asked for by the label itself.
    const bool by_is_label = !by.empty() && obvious_label_columns(*table, taken) == by;
    labels = choose_labels(*table, by_is_label ? taken : taken_with_by, options.observer);
  }
  check_distinct(*table, text.strings(), labels);
  if (dataset.files.empty()) {
    dataset.text_columns = column_names(*table, text.strings());
    dataset.label_columns = column_names(*table, labels);
  } else {
    check_like_first(dataset, *table, text.strings(), labels);
  }

  const std::size_t first_row = dataset.size();
  LabelFilter filter(*table, labels, options.table.skip_label, options.every_row);
  const bool choices = !tagged && labels.size() == 1 && holds_choices(*table, labels.front());
  if (labels.size() == 1) declare_classes(dataset, table->class_names(table->columns()[labels.front()]));
  MarkReader marks(dataset, *table, labels.front());
  Row last;
  for (Row row; !is_full(dataset, options) && filter.next(row); std::swap(row, last)) {
    for (const std::size_t column : weight) dataset.weights.push_back(weight_in(*table, row, column));
    for (const std::size_t column : labels) {
      if (!tagged) dataset.label_cells.push_back(row.cells[column]);
    }
    for (const std::size_t column : by) dataset.by.push_back(trimmed(row.cells[column]));
    for (const std::size_t column : group) dataset.groups.push_back(trimmed(row.cells[column]));
    Text taken = text.take(*table, row);
    if (tagged) marks.read(row, taken);
    dataset.add_text(taken,
                     {dataset.files.size(), row.line, table->has_decimal_commas(), table->is_in_memory()});
  }
  table->report();
  filter.report(options.observer);
  dataset.files.push_back(table->name());
  if (choices) declare_choices(dataset, first_row);
  if (!tagged) check_not_totals(dataset, first_row, last);
  const auto is_empty = [](const Text& row) { return !row.tokens && trimmed(row.first).empty(); };
  if (dataset.size() - first_row > 1 &&
      std::ranges::all_of(Texts(dataset.texts).range(first_row, dataset.size() - first_row), is_empty)) {
    refuse("{}: column {} is empty in every row; check @text", table->name(),
           in_quotes(table->columns()[text.strings().front()]));
  }
}

}  // namespace

std::string Dataset::where(std::size_t row) const {
  return place_of_row(files[places[row].file], places[row].line, places[row].in_memory);
}

Dataset Dataset::subset(const RowList& rows) const {
  return {texts.subset(rows),   label_cells.subset(rows, label_columns.size()),
          by.subset(rows),      groups.subset(rows),
          places.subset(rows),  files,
          text_columns,         label_columns,
          weights.subset(rows), declared,
          marks.subset(rows),   mark_names};
}

void Dataset::add_text(const Text& text, const RowPlace& place) {
  if (size() == kMaxRows) refuse("there are more rows than the limit of {}; give @limit", kMaxRows);
  texts.push_back(text);
  places.push_back(place);
}

Dataset read_dataset(std::span<const fs::path> files, const DatasetOptions& options) {
  if (files.empty()) refuse("no file of labelled rows was given; name one with @data");
  warn_of_mixed_splits(files, options.observer);
  Dataset dataset;
  DatasetOptions current = options;
  for (const fs::path& file : files) {
    if (is_full(dataset, options)) break;
    append_file(dataset, file, current);
    current.preferred_text = dataset.text_columns;
    current.preferred_label = dataset.label_columns;
    current.tagged = dataset.is_tagged();
  }
  if (dataset.weights.empty()) return dataset;
  // A row that weighs nothing is as if it were not there.
  RowList counting;
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    if (dataset.weights[row] > 0) counting.push_back(row);
  }
  if (counting.empty()) refuse("{}: every row's @weight is zero", dataset.files.front());
  return dataset.subset(counting);
}

}  // namespace tamis::data

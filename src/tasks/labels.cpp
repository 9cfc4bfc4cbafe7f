#include "tasks/labels.hpp"

#include <algorithm>
#include <numeric>

#include "base/notes.hpp"
#include "data/declared_labels.hpp"
#include "data/label_column.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"
#include "tasks/kind.hpp"

namespace tamis::tasks {
namespace {

// By name where the columns are the labels in any order, else by position.
std::vector<std::size_t> ids_of_columns(const data::Dataset& dataset, const data::LabelSet& labels,
                                        Observer* observer) {
  const std::vector<std::string>& columns = dataset.label_columns;
  std::vector<std::string> keys;
  std::ranges::transform(labels.names, std::back_inserter(keys), data::column_key);
  std::vector<std::size_t> positions(columns.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<std::size_t> ids;
  bool misplaced = false;
  for (const std::string& column : columns) {
    const auto id =
        static_cast<std::size_t>(std::ranges::find(keys, data::column_key(column)) - keys.begin());
    misplaced = misplaced || (id < keys.size() && id != ids.size());
    ids.push_back(id);
  }
  if (columns.size() == keys.size() && std::ranges::is_permutation(ids, positions)) return ids;
  if (columns.size() != keys.size() || misplaced) {
    refuse("{}: the label columns are {}, but the labels are {}; give @label one column for each",
           dataset.files.front(), quoted_list(columns), quoted_list(labels.names));
  }
  if (columns.size() > 1) {
    note(observer, "{}: the columns {} are taken, in order, as the labels {}", dataset.files.front(),
         quoted_list(columns), quoted_list(labels.names));
  }
  return positions;
}

bool may_be_lists(const data::Dataset& dataset, const data::LabelOptions& options) {
  return dataset.label_columns.size() == 1 && !dataset.is_tagged() &&
         (!options.task || kind_of(*options.task).suits(dataset, data::LabelKind::lists));
}

// Whether a file of names has one with "#" in it, so that the mark parts nothing.
bool names_have_hashes(const data::Dataset& dataset, data::LabelOptions options) {
  options.observer = nullptr;
  return !options.names_file.empty() &&
         std::ranges::any_of(find_names(dataset, data::LabelKind::lists, options).names,
                             [](const std::string& name) { return name.find('#') != std::string::npos; });
}

data::LabelSet labels_of_cells(const data::Dataset& dataset, data::LabelOptions options) {
  if (options.separator.empty() && may_be_lists(dataset, options) && !declared_kind(dataset, options) &&
      data::are_joined_by_hashes(data::distinct_cells(dataset)) && !names_have_hashes(dataset, options)) {
    options.separator = "#";
    note(options.observer, "{}: \"#\" parts the labels of a cell; @task single-label keeps each cell whole",
         dataset.files.front());
  }
  std::optional<data::LabelKind> cells;
  if (!options.separator.empty()) {
    cells = data::LabelKind::lists;
    if (!may_be_lists(dataset, options))
      refuse("@label_separator is for a multi-label task with all labels in one column; leave it out");
  } else if (!options.task) {
    cells = find_label_kind(dataset, options);
  }
  const auto suits = [&](const Kind* one) { return one->suits(dataset, *cells); };
  const Kind& kind =
      options.task ? kind_of(*options.task) : **std::find_if(all_kinds().rbegin(), all_kinds().rend(), suits);
  FoundLabels found = kind.find_labels(dataset, cells, options);
  if (!options.positive.empty() && !kind.facts.info.is_binary(found.names.size()))
    refuse("@positive is for a task with two classes, but the labels are {}", quoted_list(found.names));
  note(options.observer, "{}", found.description);
  return {.task = kind.facts.task, .names = std::move(found.names), .separator = options.separator};
}

// Whether the resumed run's labels fit cells that give other names or are refused, as when the release that
// began the run knew fewer notations.
bool keeps_resumed_labels(const data::Dataset& dataset, data::LabelOptions options) {
  const data::LabelSet& resumed = *options.resumed;
  if (!options.names_file.empty() || options.task.value_or(resumed.task) != resumed.task) return false;
  options.observer = nullptr;
  try {
    encode_labels(dataset, resumed);
  } catch (const InputError&) {
    return false;
  }
  try {
    const std::vector<std::string> names = labels_of_cells(dataset, options).names;
    if (dataset.declared.ordered && options.positive.empty()) return names != resumed.names;
    return !std::ranges::is_permutation(names, resumed.names);
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace

data::LabelSet infer_labels(const data::Dataset& dataset, const data::LabelOptions& options) {
  if (!options.resumed || !keeps_resumed_labels(dataset, options)) return labels_of_cells(dataset, options);
  note(options.observer, "keeping the labels that the run began with: {}",
       quoted_list(options.resumed->names));
  return *options.resumed;
}

data::Targets encode_labels(const data::Dataset& dataset, const data::LabelSet& labels, Observer* observer) {
  const std::size_t width = labels.names.size();
  TargetSheet sheet{dataset, labels, data::LabelIndex(labels.names), observer, {width, {}}};
  sheet.targets.rows = dataset.size();
  kind_of(labels.task).read_targets(sheet);
  if (sheet.used_ids && labels.named && sheet.targets.tagged) {
    warn(observer,
         "{}: the numbers in column {} are taken as ids of the model's tags; check that they count {}",
         dataset.files.front(), in_quotes(dataset.label_columns[0]), quoted_list(labels.names));
  } else if (sheet.used_ids && labels.named) {
    note(observer, "{}: the numbers in column {} are taken as label ids, counted from 0: {}",
         dataset.files.front(), in_quotes(dataset.label_columns[0]), quoted_list(labels.names));
  }
  sheet.targets.weights = dataset.weights;
  if (sheet.targets.tagged) return sheet.targets;
  if (sheet.classes.empty() && dataset.size() > 0) sheet.at(0, 0);
  data::Targets targets = sheet.classes.empty() ? data::Targets(width, std::move(sheet.values))
                                                : data::Targets::one_hot(width, std::move(sheet.classes));
  targets.labels_of = sheet.targets.labels_of;
  targets.weights = dataset.weights;
  return targets;
}

float& TargetSheet::at(std::size_t row, std::size_t id) {
  if (values.empty()) {
    if (targets.rows * targets.width > data::kMaxTargetValues) {
      refuse("{}: {} rows times {} labels is more than the limit of {}; use fewer of either",
             dataset.files.front(), targets.rows, targets.width, data::kMaxTargetValues);
    }
    values.grow(targets.rows * targets.width);
  }
  return values.edit(row * targets.width + id);
}

std::optional<std::size_t> TargetSheet::id_of(std::string_view label) {
  if (const auto named = index.by_name(label)) return named;
  const std::optional<std::size_t> id = index.by_number(label);
  used_ids = used_ids || id;
  return id;
}

bool TargetSheet::has_indicators() const {
  const std::vector<data::DistinctCell> cells = data::distinct_cells(dataset);
  const auto is_name = [&](const data::DistinctCell& cell) {
    return cell.text.find(',') == std::string_view::npos && index.by_name(cell.text);
  };
  if (std::ranges::all_of(cells, is_name)) return false;
  const std::optional<std::size_t> width = data::indicator_width(cells, labels.separator);
  if (width == targets.width) return true;
  // A model may have learned the labels "0" and "1" from such cells, or pieces such as "(0".
  if (index.by_name("0") && index.by_name("1") && (targets.width == 2 || !index.names_are_numbers()))
    return false;
  if (width.value_or(0) > 2) {
    refuse("{}: each cell has {} values from 0 to 1, but the labels are {}; give each row one for each label",
           dataset.files.front(), width.value_or(0), quoted_list(labels.names));
  }
  data::refuse_ragged_indicators(dataset, cells, labels.separator);
  return false;
}

void TargetSheet::read_columns(bool shares) {
  const std::vector<std::size_t> ids = ids_of_columns(dataset, labels, observer);
  for (std::size_t column = 0; column < ids.size(); ++column) {
    const std::vector<double> numbers = column_numbers(dataset, column, /*flags=*/shares);
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      if (shares && (numbers[row] < 0 || numbers[row] > 1)) {
        refuse("{}: {} in column {} is not from 0 to 1; correct it or remove the row", dataset.where(row),
               in_quotes(dataset.label_cell(row, column)), in_quotes(dataset.label_columns[column]));
      }
      at(row, ids[column]) = static_cast<float>(numbers[row]);
    }
  }
}

void TargetSheet::refuse_unseen(std::size_t row, std::string_view label) const {
  const std::string ids = index.names_are_numbers() ? "" : fmt::format(" (ids 0 to {})", targets.width - 1);
  if (dataset.declared.ordered && dataset.declared.names.size() == targets.width) {
    refuse("{}: the class {} is not one of {}; if the file numbers its classes in that order, give @label {}",
           dataset.where(row), in_quotes(label), quoted_list(labels.names),
           in_quotes(dataset.label_columns[0] + "_id"));
  }
  refuse("{}: the label {} is not one of {}{}; correct it or remove the row{}", dataset.where(row),
         in_quotes(label), quoted_list(labels.names), ids,
         label == data::label_text(dataset, row) ? worded("@[, or leave out all such with @skip_label@]")
                                                 : worded(""));
}

}  // namespace tamis::tasks

#include "tasks/labels.hpp"

#include <algorithm>
#include <numeric>

#include "base/notes.hpp"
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

}  // namespace

data::LabelSet infer_labels(const data::Dataset& dataset, const data::LabelOptions& options) {
  std::optional<data::LabelKind> cells;
  if (!options.separator.empty()) {
    cells = data::LabelKind::lists;
    if (dataset.label_columns.size() > 1 || (options.task && !kind_of(*options.task).suits(dataset, *cells)))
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

data::Targets encode_labels(const data::Dataset& dataset, const data::LabelSet& labels, Observer* observer) {
  const std::size_t width = labels.names.size();
  if (dataset.size() * width > data::kMaxTargetValues) {
    refuse("{}: {} rows times {} labels is more than the limit of {}; use fewer of either",
           dataset.files.front(), dataset.size(), width, data::kMaxTargetValues);
  }
  TargetSheet sheet{dataset,
                    labels,
                    data::LabelIndex(labels.names),
                    observer,
                    {dataset.size(), width, std::vector<float>(dataset.size() * width)}};
  kind_of(labels.task).read_targets(sheet);
  if (sheet.used_ids && labels.named) {
    note(observer, "{}: the numbers in column {} are taken as label ids, counted from 0: {}",
         dataset.files.front(), in_quotes(dataset.label_columns[0]), quoted_list(labels.names));
  }
  sheet.targets.weights = dataset.weights;
  return std::move(sheet.targets);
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
  refuse("{}: the label {} is not one of {}{}; correct it or remove the row", dataset.where(row),
         in_quotes(label), quoted_list(labels.names), ids);
}

}  // namespace tamis::tasks

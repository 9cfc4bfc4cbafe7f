// From label cells to a task, label ids and the numbers that a loss compares with.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.hpp"
#include "tamis/metrics.hpp"

namespace tamis::data {

struct LabelSet {
  Task task = Task::single_label;
  std::vector<std::string> names;  // in id order; for regression, the columns' names
  bool named = true;               // false for LABEL_0, LABEL_1 and so on
  std::string separator;           // between the labels of one cell; empty: a comma, semicolon or bar
};

// The labels of a model that is already trained.
LabelSet model_labels(Task task, std::vector<std::string> names);

struct LabelOptions {
  std::optional<Task> task;      // unset: told from the cells
  std::string positive;          // with two classes, the one that gets id 1
  fs::path names_file;           // one name a line, in id order; the cells then hold these names or their ids
  std::string separator;         // the cells are lists with this between the labels
  Observer* observer = nullptr;  // told the task, the labels and which is positive
  std::string encoding;          // of `names_file`
};

// Refuses an empty label and a single class.
LabelSet infer_labels(const Dataset& dataset, const LabelOptions& options = {});

// One-hot for classes, [1 - p, p] for a soft label, 0 to 1 for each of several labels, or regression's
// values.
struct Targets {
  std::size_t rows = 0;
  std::size_t width = 0;      // LabelSet::names.size()
  std::vector<float> values;  // [rows, width]

  std::span<const float> row(std::size_t index) const {
    return std::span(values).subspan(index * width, width);
  }

  Targets subset(std::span<const std::size_t> indices) const;
};

// Refuses an empty label and one that `labels` lacks. A column of whole numbers holds label ids unless the
// labels' own names are numbers; `observer` is told when ids stand for real names.
Targets encode_labels(const Dataset& dataset, const LabelSet& labels, Observer* observer = nullptr);

// One weight for each label. `request` is "balanced", or a list such as "spam=5,ham=1" in which a label that
// is left out weighs 1. With several labels a row, a weight is that of the label's positive rows.
std::vector<float> class_weights(std::string_view request, const LabelSet& labels, const Targets& targets);

}  // namespace tamis::data

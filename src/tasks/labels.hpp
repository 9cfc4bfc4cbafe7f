// From label cells to a task, label ids and the numbers that a loss compares with.
#pragma once

#include "data/label_cells.hpp"
#include "data/labels.hpp"

namespace tamis::tasks {

// Refuses an empty label and a single class.
data::LabelSet infer_labels(const data::Dataset& dataset, const data::LabelOptions& options = {});

// Refuses an empty label and one that `labels` lacks. A column of whole numbers holds label ids unless the
// labels' own names are numbers; `observer` is told when ids stand for real names.
data::Targets encode_labels(const data::Dataset& dataset, const data::LabelSet& labels,
                            Observer* observer = nullptr);

// One weight for each label. `request` is "balanced", or a list such as "spam=5,ham=1" in which a label that
// is left out weighs 1. With several labels a row, a weight is that of the label's positive rows.
std::vector<float> class_weights(std::string_view request, const data::LabelSet& labels,
                                 const data::Targets& targets);

// What a task reads cells from and writes targets to.
struct TargetSheet {
  const data::Dataset& dataset;
  const data::LabelSet& labels;
  data::LabelIndex index;
  Observer* observer;
  data::Targets targets;  // has its shape, but no values until encode_labels() returns it
  bool used_ids = false;  // a number stood for a label
  Stored<float> values;
  Stored<std::uint32_t> classes;

  // It starts as zero.
  float& at(std::size_t row, std::size_t id);
  // In place of at(), for every row in turn, if each has exactly one label.
  void add_class(std::size_t id) { classes.push_back(static_cast<std::uint32_t>(id)); }
  // The id of a label that a list names, by its name or else by its number.
  std::optional<std::size_t> id_of(std::string_view label);
  // Whether each cell lists one value for each label. Refuses such lists of another length.
  bool has_indicators() const;
  // One column for each label. `shares` lie from 0 to 1.
  void read_columns(bool shares);
  [[noreturn]] void refuse_unseen(std::size_t row, std::string_view label) const;
};

}  // namespace tamis::tasks

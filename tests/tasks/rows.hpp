// Small sets of scored rows, with many tied scores. The figures that tests expect for them are those of
// scikit-learn and SciPy.
#pragma once

#include <gmock/gmock.h>

#include "tasks/measure.hpp"

namespace tamis::tasks {

using ::testing::ElementsAre;

struct Rows {
  Task task = Task::single_label;
  std::vector<std::string> labels;
  std::vector<float> logits;
  std::vector<float> targets;

  Scored scored() const { return {task, labels, logits, {labels.size(), targets}}; }
};

inline float noise(int row, int label) {
  return static_cast<float>((row * 7 + label * 13 + row * label * 3 + row / 5) % 11 - 5) / 2;
}

template <class IsTrue>
Rows make_rows(Task task, int labels, IsTrue is_true) {
  Rows rows{task};
  for (int label = 0; label < labels; ++label) rows.labels.emplace_back(1, 'a' + label);
  for (int row = 0; row < 60; ++row) {
    for (int label = 0; label < labels; ++label) {
      rows.targets.push_back(is_true(row, label) ? 1 : 0);
      rows.logits.push_back(noise(row, label) + 1.5F * rows.targets.back());
    }
  }
  return rows;
}

inline Rows class_rows(int classes) {
  return make_rows(Task::single_label, classes,
                   [&](int row, int label) { return (row * row + row / 3) % classes == label; });
}

inline Rows multi_label_rows() {
  return make_rows(Task::multi_label, 3,
                   [](int row, int label) { return (row * (label + 1) + row / 4) % 3 == 0; });
}

inline Rows value_rows() {
  Rows rows{Task::regression, {"score"}};
  for (int row = 0; row < 60; ++row) {
    rows.targets.push_back(static_cast<float>(row % 6));
    rows.logits.push_back(noise(row, 0) + rows.targets.back());
  }
  return rows;
}

// The same two-class model with the difference of its logits as its only one.
inline Rows with_one_logit(Rows rows) {
  std::vector<float> margins;
  for (std::size_t i = 0; i < rows.logits.size(); i += 2)
    margins.push_back(rows.logits[i + 1] - rows.logits[i]);
  rows.logits = margins;
  return rows;
}

}  // namespace tamis::tasks

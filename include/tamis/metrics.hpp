// How well a model did on labelled rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tamis/task.hpp"

namespace tamis {

struct Interval {
  double low = 0;
  double high = 0;
};

// One figure, by the name it has in JSON: "loss", "accuracy", "f1", "auc" and so on.
struct Score {
  std::string name;
  double value = 0;
  std::optional<Interval> interval;  // 95%
};

struct ClassMetrics {
  std::string label;
  std::int64_t support = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

struct Metrics {
  std::int64_t rows = 0;
  std::vector<Score> scores;  // only those that are defined for the task and these rows
  std::vector<ClassMetrics> classes;
  std::vector<std::vector<std::int64_t>> confusion;  // [true][predicted]; single-label tasks only
  std::string positive;                              // with two classes, the label that counts as positive

  std::optional<double> find(std::string_view name) const {
    for (const Score& score : scores) {
      if (score.name == name) return score.value;
    }
    return std::nullopt;
  }
};

struct GroupMetrics {
  std::string value;
  Metrics metrics;
};

struct Evaluation {
  Metrics metrics;                   // of all rows
  std::vector<GroupMetrics> groups;  // for each value of the `by` column, in sorted order
  std::int64_t truncated_rows = 0;
  std::optional<std::int64_t> handed_on_rows;  // of a cascade: those that its large model answered
};

}  // namespace tamis

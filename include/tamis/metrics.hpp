// How well a model did on labelled rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tamis/task.hpp"
#include "tamis/text.hpp"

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

// Of a label; or for a tagger, of a type of entity.
struct ClassMetrics {
  std::string label;
  std::int64_t support = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  std::vector<Score> with_intervals;  // for a tagger, the same three figures again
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

// Of a model that abstains, on all of a file's rows: also those whose label it lacks, which are out of scope.
struct Coverage {
  std::int64_t rows = 0;
  std::int64_t answered_rows = 0;
  std::int64_t out_of_scope_rows = 0;
  std::int64_t out_of_scope_answered = 0;  // each counts as a wrong answer
  // "coverage"; "accuracy_answered", unless no row is; and with rows out of scope "novelty_auc", which says
  // how well Prediction::novelty tells them from the others.
  std::vector<Score> scores;
};

struct Evaluation {
  Metrics metrics;                   // of all rows
  std::vector<GroupMetrics> groups;  // for each value of the `by` column, in sorted order
  std::int64_t truncated_rows = 0;
  std::optional<std::int64_t> handed_on_rows;  // of a cascade: those that its large model answered
  // If set, the fields above are of the rows in scope, each taken as answered.
  std::optional<Coverage> coverage;
};

struct DifferingRow {
  std::int64_t line = 0;
  Text text;
  // As a table of predictions spells them: labels with commas between, or values.
  std::string truth;
  std::string answer;
  std::string other_answer;
};

// Two models on the same rows.
struct PairedEvaluation {
  Evaluation model;
  Evaluation other;
  std::vector<Score> differences;  // the model's scores less the other's
  // Those that get other labels, in file order. With values, all that differ, the furthest apart first.
  std::vector<DifferingRow> rows;
};

}  // namespace tamis

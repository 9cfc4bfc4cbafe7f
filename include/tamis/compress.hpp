// Making a classifier smaller and quicker: quantization to int8, and distillation into a student.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tamis/metrics.hpp"
#include "tamis/model.hpp"
#include "tamis/options.hpp"
#include "tamis/train.hpp"

namespace tamis {

struct Scorecard {
  Evaluation evaluation;
  double seconds = 0;  // to tokenize and score the rows, once
};

// A model and the one made from it, on the same rows.
struct Comparison {
  Scorecard original;
  Scorecard compressed;
  std::optional<double> agreement;  // the share of rows with the same labels; unset for regression
  double largest_change = 0;        // of any probability, or of regression's values
};

struct QuantizeOptions {
  std::string model;
  std::filesystem::path valid;  // the rows to tune on
  std::filesystem::path test;   // the rows of the final check; empty: half of `valid` is set aside for it
  std::filesystem::path out;
  TableOptions table;
  std::int64_t limit = 0;  // read only the first so many rows of each file
  // What the budget is on; empty: accuracy, or average_precision for several labels, or pearson for
  // regression.
  std::string metric;
  double budget = 0.3;  // the loss allowed on the tuning rows, in points: hundredths of the metric
  LoadOptions load;     // its observer hears of the whole run
};

struct QuantizeResult {
  std::string metric;
  int dense_layers = 0;
  std::vector<std::string> float_layers;  // those kept out of int8, the most sensitive first
  Comparison tuning;
  Comparison held_out;  // rows that had no part in any choice, scored by the saved folder's weights
  std::int64_t original_bytes = 0;
  std::int64_t bytes = 0;
};

// Writes nothing if the budget cannot be met.
QuantizeResult quantize(const QuantizeOptions& options);

struct DistillOptions {
  std::string teacher;
  std::string teacher_revision;
  // `model` is the student; empty: a small one is chosen. `data` needs no labels, and `valid` is required.
  // The task and the labels are the teacher's.
  TrainOptions training;
  int layers = 0;          // in place of `training.model`: the student is so many of the teacher's layers
  double temperature = 2;  // softens both models' probabilities in the loss
  // These two are chosen if unset, and a resumed run then goes on as it began.
  std::optional<double> augment;       // rows to make by masking and recombining, for each row of `data`
  std::optional<double> match_hidden;  // the weight of the hidden states' difference in the loss
  // `training.out` becomes a cascade, in which the student hands its unsure rows to the teacher.
  bool cascade = false;
  std::optional<double> budget;  // the loss allowed to a cascade, in points; unset: 0.3
};

// The teacher as it was given, beside the saved cascade.
struct CascadeResult {
  CascadeInfo info;
  Comparison validation;
  std::optional<Comparison> test;
};

struct DistillResult {
  TrainResult training;
  Comparison validation;
  std::optional<Comparison> test;
  std::int64_t teacher_parameters = 0;
  std::int64_t student_parameters = 0;
  std::optional<CascadeResult> cascade;
};

DistillResult distill(const DistillOptions& options);

}  // namespace tamis

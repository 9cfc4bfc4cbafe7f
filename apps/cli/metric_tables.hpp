// Metrics for people to read.
#pragma once

#include <string>
#include <string_view>

#include "tamis/metrics.hpp"

namespace tamis::cli {

struct MetricReport {
  std::string title;
  const Evaluation& evaluation;
  const Evaluation* before = nullptr;  // the same rows before training
  std::string by;                      // the column that made the groups
};

// Every score with its interval, then the groups, the classes and the confusion matrix.
std::string metric_tables(const MetricReport& report);

// "loss 0.3120  accuracy 0.9250  f1 0.9249  auc 0.9710", and the score called `also`.
std::string metric_line(const Metrics& metrics, std::string_view also);

}  // namespace tamis::cli

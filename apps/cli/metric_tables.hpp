// Metrics for people to read.
#pragma once

#include <string>
#include <string_view>

#include "tamis/model.hpp"

namespace tamis::cli {

struct MetricReport {
  std::string title;
  const Evaluation& evaluation;
  const Evaluation* before = nullptr;  // the same rows before training
  std::string by;                      // the column that made the groups
};

// Every score with its interval, then the groups, the classes and the confusion matrix.
std::string metric_tables(const MetricReport& report);

// "0.9250 [0.905, 0.941]", or a dash if there is no such score.
std::string score_cell(std::span<const Score> scores, std::string_view name);

// "abstains for an accuracy of 0.97, ..."
std::string abstention_words(const AbstentionInfo& abstention);

// "loss 0.3120  accuracy 0.9250  f1 0.9249  auc 0.9710", and the score called `also`.
std::string metric_line(const Metrics& metrics, std::string_view also);

}  // namespace tamis::cli

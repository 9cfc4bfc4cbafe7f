// From one row's logits to its scores and labels. Prediction and evaluation share this, so they agree.
#pragma once

#include <span>

#include "tamis/metrics.hpp"
#include "tamis/model.hpp"

namespace tamis::metrics {

struct DecisionRule {
  Task task = Task::single_label;
  std::size_t labels = 0;  // a single-label task with two of them may have one logit
  double temperature = 1;  // divides the logits; not used for regression
  // Multi-label only: a label is chosen when its score is above its threshold. Empty: 0.5 for all.
  std::span<const float> thresholds;
};

// Fills `labels`, `scores` and the raw `logits`. Of equal scores the lowest id wins.
Prediction decide(std::span<const float> logits, const DecisionRule& rule);

}  // namespace tamis::metrics

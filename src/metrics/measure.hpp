// Scores a model's logits against the true labels.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/decision.hpp"
#include "tamis/metrics.hpp"

namespace tamis::metrics {

// Views of the caller's data.
struct Scored {
  Task task = Task::single_label;
  std::span<const std::string> labels;
  std::span<const float> logits;   // [rows, outputs]; outputs is labels.size(), or 1 for two classes
  std::span<const float> targets;  // [rows, labels]: one-hot, soft, or regression's values
  double temperature = 1;
  std::span<const float> thresholds;  // as in DecisionRule
  bool intervals = true;
  std::uint64_t seed = 0;  // of the intervals' resampling

  std::size_t rows() const { return labels.empty() ? 0 : targets.size() / labels.size(); }
  std::size_t outputs() const { return rows() == 0 ? 0 : logits.size() / rows(); }
  std::span<const float> logits_of(std::size_t row) const {
    return logits.subspan(row * outputs(), outputs());
  }
  std::span<const float> targets_of(std::size_t row) const {
    return targets.subspan(row * labels.size(), labels.size());
  }
  DecisionRule rule() const { return {task, labels.size(), temperature, thresholds}; }
};

// Throws Error if a logit is NaN or infinite.
Metrics measure(const Scored& scored);

// `groups` has one value for each row, or is empty. The caller fills Evaluation::truncated_rows.
Evaluation evaluate(const Scored& scored, std::span<const std::string> groups = {});

// Refuses more groups than evaluate() takes, for callers that would find out only after long work.
void check_groups(std::span<const std::string> groups);

// The scores that `task` can have, in the order that Metrics::scores lists them.
std::vector<std::string> metric_names(Task task);

bool higher_is_better(std::string_view name);

// The label that a single-label model gave to every row, if the rows had more than one true label.
std::optional<std::string> only_predicted_label(const Metrics& metrics);

}  // namespace tamis::metrics

// From one row's logits to its scores and labels. Prediction and evaluation share this, so they agree.
#include "metrics/decision.hpp"

#include <algorithm>
#include <cmath>

namespace tamis::metrics {
namespace {

float sigmoid_score(double logit) { return static_cast<float>(1 / (1 + std::exp(-logit))); }

}  // namespace

Prediction decide(std::span<const float> logits, const DecisionRule& rule) {
  Prediction prediction;
  prediction.logits.assign(logits.begin(), logits.end());
  std::vector<float>& scores = prediction.scores;
  if (rule.task == Task::regression) {
    scores = prediction.logits;
  } else if (rule.task == Task::multi_label) {
    for (std::size_t id = 0; id < logits.size(); ++id) {
      scores.push_back(sigmoid_score(logits[id] / rule.temperature));
      const float threshold = rule.thresholds.empty() ? 0.5F : rule.thresholds[id];
      if (scores.back() > threshold) prediction.labels.push_back(static_cast<int>(id));
    }
  } else if (logits.size() == 1) {
    if (rule.labels == 2) scores.push_back(sigmoid_score(-logits[0] / rule.temperature));
    scores.push_back(sigmoid_score(logits[0] / rule.temperature));
    prediction.labels = {scores.back() > scores.front() ? 1 : 0};
  } else {
    const double top = *std::ranges::max_element(logits);
    std::vector<double> shares(logits.size());
    double sum = 0;
    for (std::size_t id = 0; id < logits.size(); ++id)
      sum += shares[id] = std::exp((logits[id] - top) / rule.temperature);
    scores.reserve(shares.size());
    for (const double share : shares) scores.push_back(static_cast<float>(share / sum));
    prediction.labels = {static_cast<int>(std::ranges::max_element(scores) - scores.begin())};
  }
  return prediction;
}

}  // namespace tamis::metrics

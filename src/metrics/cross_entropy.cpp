// One row's cross-entropy as a function of the temperature, and what counts as its true labels.
#include "metrics/cross_entropy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tamis::metrics {
namespace {

CrossEntropy softmax_entropy(std::span<const float> logits, std::span<const float> targets,
                             double temperature) {
  const double top = *std::ranges::max_element(logits);
  double sum = 0;
  double mean = 0;
  double square = 0;
  double wanted = 0;
  for (std::size_t id = 0; id < logits.size(); ++id) {
    const double logit = logits[id] - top;
    const double share = std::exp(logit / temperature);
    sum += share;
    mean += share * logit;
    square += share * logit * logit;
    wanted += targets[id] * logit;
  }
  mean /= sum;
  return {std::log(sum) - wanted / temperature, mean - wanted, square / sum - mean * mean};
}

// A sigmoid is a softmax against a logit of zero.
CrossEntropy sigmoid_entropy(float logit, float target, double temperature) {
  return softmax_entropy(std::array{0.0F, logit}, std::array{1 - target, target}, temperature);
}

}  // namespace

CrossEntropy cross_entropy(const Scored& scored, std::size_t row, double temperature) {
  const std::span<const float> logits = scored.logits_of(row);
  const std::span<const float> targets = scored.targets_of(row);
  if (scored.task == Task::single_label) {
    return logits.size() == 1 ? sigmoid_entropy(logits[0], targets.back(), temperature)
                              : softmax_entropy(logits, targets, temperature);
  }
  const auto labels = static_cast<double>(logits.size());
  CrossEntropy mean;
  for (std::size_t id = 0; id < logits.size(); ++id) {
    const CrossEntropy one = sigmoid_entropy(logits[id], targets[id], temperature);
    mean.loss += one.loss / labels;
    mean.slope += one.slope / labels;
    mean.curvature += one.curvature / labels;
  }
  return mean;
}

std::vector<int> true_labels(const Scored& scored, std::size_t row) {
  const std::span<const float> targets = scored.targets_of(row);
  if (scored.task == Task::single_label) {
    if (targets.size() == 2) return {targets[1] >= 0.5F ? 1 : 0};
    return {static_cast<int>(std::ranges::max_element(targets) - targets.begin())};
  }
  std::vector<int> labels;
  for (std::size_t id = 0; id < targets.size(); ++id) {
    if (targets[id] >= 0.5F) labels.push_back(static_cast<int>(id));
  }
  return labels;
}

}  // namespace tamis::metrics

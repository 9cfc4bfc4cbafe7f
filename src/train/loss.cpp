#include "train/loss.hpp"

#include <algorithm>
#include <cmath>

namespace tamis::training {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

// `negative` and `positive` weigh the two outcomes.
double binary_cross_entropy(double logit, double negative, double positive, float& gradient) {
  gradient = static_cast<float>((negative + positive) / (1 + std::exp(-logit)) - positive);
  return negative * softplus(logit) + positive * softplus(-logit);
}

}  // namespace

double Loss::share(std::span<const float> targets) const {
  if (task_ != Task::single_label) return static_cast<double>(targets.size());
  double total = 0;
  for (std::size_t label = 0; label < targets.size(); ++label) total += weight(label) * targets[label];
  return total;
}

double Loss::value(std::span<const float> logits, std::span<const float> targets,
                   std::span<float> gradient) const {
  if (temperature_ == 1 || task_ == Task::regression) return plain_value(logits, targets, gradient);
  std::vector<float> softened(logits.begin(), logits.end());
  for (float& logit : softened) logit /= temperature_;
  const double loss = plain_value(softened, targets, gradient);
  for (float& slope : gradient) slope *= temperature_;
  return loss * temperature_ * temperature_;
}

double Loss::plain_value(std::span<const float> logits, std::span<const float> targets,
                         std::span<float> gradient) const {
  if (task_ == Task::single_label) {
    if (logits.size() > 1) return cross_entropy(logits, targets, gradient);
    return binary_cross_entropy(logits[0], weight(0) * targets[0], weight(1) * targets[1], gradient[0]);
  }
  double total = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    if (task_ == Task::multi_label) {
      total += binary_cross_entropy(logits[i], 1 - targets[i], weight(i) * targets[i], gradient[i]);
    } else {
      const double error = double{logits[i]} - targets[i];
      gradient[i] = static_cast<float>(2 * error);
      total += error * error;
    }
  }
  return total;
}

double Loss::cross_entropy(std::span<const float> logits, std::span<const float> targets,
                           std::span<float> gradient) const {
  const double top = *std::ranges::max_element(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - top);
  const double log_sum = top + std::log(sum);
  const double row_share = share(targets);
  double total = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const double target = weight(i) * targets[i];
    total += target * (log_sum - logits[i]);
    gradient[i] = static_cast<float>(row_share * std::exp(logits[i] - log_sum) - target);
  }
  return total;
}

}  // namespace tamis::training

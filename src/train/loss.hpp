// The training losses and their derivatives, row by row. Each equals torch's with reduction="mean".
#pragma once

#include <span>
#include <vector>

#include "tamis/metrics.hpp"

namespace tamis::training {

// Cross-entropy for one label, binary cross-entropy for one logit or several labels, and squared error.
class Loss {
 public:
  // `class_weights` has one weight a label, or is empty. For distillation, logits are divided by
  // `temperature` and the loss multiplied by its square, which keeps the gradient's size.
  Loss(Task task, std::vector<float> class_weights, double temperature = 1)
      : task_(task), weights_(std::move(class_weights)), temperature_(static_cast<float>(temperature)) {}

  // A batch's loss is the sum of its rows' values over the sum of their shares.
  double share(std::span<const float> targets) const;

  // Returns the row's value, and writes its derivative by each logit.
  double value(std::span<const float> logits, std::span<const float> targets,
               std::span<float> gradient) const;

 private:
  double weight(std::size_t label) const { return weights_.empty() ? 1 : weights_[label]; }
  double plain_value(std::span<const float> logits, std::span<const float> targets,
                     std::span<float> gradient) const;
  double cross_entropy(std::span<const float> logits, std::span<const float> targets,
                       std::span<float> gradient) const;

  Task task_;
  std::vector<float> weights_;
  float temperature_;
};

}  // namespace tamis::training

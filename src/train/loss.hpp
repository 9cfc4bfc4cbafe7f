// A task's training loss and its derivative, row by row, with a run's class weights and temperature.
#pragma once

#include <span>
#include <vector>

#include "tasks/kind.hpp"

namespace tamis::training {

class Loss {
 public:
  // `class_weights` has one weight a label, or is empty. For distillation, the logits of probabilities are
  // divided by `temperature` and the loss multiplied by its square, which keeps the gradient's size.
  Loss(Task task, std::vector<float> class_weights, double temperature = 1)
      : kind_(&tasks::kind_of(task)),
        weights_(std::move(class_weights)),
        temperature_(kind_->facts.info.probabilities ? static_cast<float>(temperature) : 1) {}

  // A batch's loss is the sum of its rows' values over the sum of their shares.
  double share(tasks::Floats targets) const { return kind_->share({targets, weights_}); }

  // Returns the row's value, and writes its derivative by each logit.
  double value(tasks::Floats logits, tasks::Floats targets, std::span<float> gradient) const {
    std::vector<float> softened(logits.begin(), logits.end());
    for (float& logit : softened) logit /= temperature_;
    const double loss = kind_->loss(softened, {targets, weights_}, gradient);
    for (float& slope : gradient) slope *= temperature_;
    return loss * temperature_ * temperature_;
  }

 private:
  const tasks::Kind* kind_;
  std::vector<float> weights_;
  float temperature_;
};

}  // namespace tamis::training

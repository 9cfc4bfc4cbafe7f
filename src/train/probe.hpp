// A linear probe: a dense layer that is fitted to vectors that do not change. For classes it is a logistic
// regression, and for values a ridge regression.
#pragma once

#include <functional>

#include "backend/backend.hpp"
#include "train/loss.hpp"
#include "vectors/vectors.hpp"

namespace tamis::training {

struct LinearLayer {
  Vectors weights;  // one for each output
  std::vector<float> bias;

  // [inputs, outputs]
  Vectors apply(Backend& backend, const Vectors& inputs) const;
};

struct Probe {
  Loss loss;
  // scikit-learn's C, for inputs that lie at a distance of 1 from their mean. More lets the weights grow.
  double freedom = 1;
  LinearLayer start;
  std::vector<bool> fixed;       // the outputs that stay as `start` has them; the others start from zeros
  std::function<bool()> is_due;  // if set, it is asked between iterations, and may cut the fit short

  LinearLayer fit(Backend& backend, Vectors inputs, const data::Targets& targets) const;
};

}  // namespace tamis::training

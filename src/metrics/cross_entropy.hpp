// One row's cross-entropy as a function of the temperature, and what counts as its true labels.
#pragma once

#include <vector>

#include "metrics/measure.hpp"

namespace tamis::metrics {

// The derivatives are by the inverse of the temperature, in which the loss is convex.
struct CrossEntropy {
  double loss = 0;
  double slope = 0;
  double curvature = 0;
};

// With several labels a row, the mean over them.
CrossEntropy cross_entropy(const Scored& scored, std::size_t row, double temperature);

// In id order. A soft label counts from 0.5 up.
std::vector<int> true_labels(const Scored& scored, std::size_t row);

}  // namespace tamis::metrics

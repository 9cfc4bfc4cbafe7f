// Fits, on validation rows, the settings that turn logits into probabilities and decisions.
#pragma once

#include <functional>
#include <span>

#include "metrics/ranking.hpp"

namespace tamis::metrics {

// The derivatives are by the inverse of the temperature, in which the loss is convex.
struct CrossEntropy {
  double loss = 0;
  double slope = 0;
  double curvature = 0;
};

CrossEntropy softmax_entropy(std::span<const float> logits, std::span<const float> targets,
                             double temperature);
CrossEntropy sigmoid_entropy(float logit, float target, double temperature);

// `entropy` is given a row and a temperature.
double least_loss_temperature(std::size_t rows,
                              const std::function<CrossEntropy(std::size_t, double)>& entropy);

// The one with the best F1; 0.5 where that is as good, or no row is positive.
float best_threshold(std::vector<Ranked> rows);

}  // namespace tamis::metrics

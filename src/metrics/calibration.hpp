// Fits, on validation rows, the settings that turn logits into probabilities and decisions.
#pragma once

#include <vector>

#include "metrics/measure.hpp"

namespace tamis::metrics {

// The temperature with the least loss, whatever `scored.temperature` is. It is 1 for regression, and where
// every row is right, since the loss then falls for ever as the temperature does.
double fit_temperature(const Scored& scored);

// For each label of a multi-label task, the threshold with the best F1 at `scored.temperature`; 0.5 where
// that is as good, or the label has no positive row. Empty for other tasks.
std::vector<float> fit_thresholds(const Scored& scored);

}  // namespace tamis::metrics

// The scores of each kind of task, in no particular order, for at least one row.
#pragma once

#include "metrics/measure.hpp"

namespace tamis::metrics {

Metrics measure_classes(const Scored& scored);
Metrics measure_regression(const Scored& scored);

}  // namespace tamis::metrics

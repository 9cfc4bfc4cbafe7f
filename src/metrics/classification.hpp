// The scores of a model that chooses labels, by scikit-learn's definitions.
#pragma once

#include "metrics/curves.hpp"

namespace tamis::metrics {

// In no particular order, for at least one row. `seed` is that of the intervals' resampling.
Metrics measure_classes(const Outcomes& outcomes, std::span<const double> losses, bool resample,
                        std::uint64_t seed);

}  // namespace tamis::metrics

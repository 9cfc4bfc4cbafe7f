// Minimises a smooth convex function by limited-memory BFGS.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace tamis::training {

// Returns the value at `point`, and writes the gradient there.
using Objective = std::function<double(std::span<const float> point, std::span<float> gradient)>;

// From zeros, until a step gains next to nothing or `is_due`, if that is set.
std::vector<float> minimize(const Objective& objective, std::size_t size,
                            const std::function<bool()>& is_due);

}  // namespace tamis::training

// How many tokens are scored at once.
#pragma once

#include "tensor/matrix.hpp"

namespace tamis::infer {

// Enough rows to pay for reading the weights, and few enough for the activations to stay in the last cache.
inline constexpr Index kScoringTokens = 1536;
// Enough to fill a GPU, with room for rounding out to stay within a power of two.
inline constexpr Index kGpuScoringTokens = 16384 - 256;

}  // namespace tamis::infer

// AVX2's product of bytes adds two neighbouring products in 16 bits, and saturates. That takes large inputs
// on two large weights of one sign, which is rare. So those places are found, and the loss is added back.
#pragma once

#include <array>

#include "backend/cpu/kernels.hpp"

namespace tamis::cpu {

// For each pair of depths in a block of a panel: the largest magnitude of a column's sum of its two levels.
struct PairSizes {
  std::array<std::uint16_t, 2 * kDepthBlock> largest;
};

using StripSums = std::array<std::array<Word, kPanelWidth>, kStripRows>;

// Both need AVX2.
void measure_pairs(const Word* panel, Index words, PairSizes& sizes);
// False, with `lost` unfinished, if so much may saturate that widening every byte is quicker.
bool find_saturation(const Strip& strip, StripSums& lost);

}  // namespace tamis::cpu

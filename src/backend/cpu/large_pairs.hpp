// AVX2's product of bytes adds two neighbouring products in 16 bits, and saturates. Only weights whose two
// levels add up to more than 128 can make it do so. Those are few, so they are listed, and what the
// instruction loses on them is added back.
#pragma once

#include <array>

#include "backend/cpu/kernels.hpp"

namespace tamis::cpu {

struct LargePairs {
  struct Pair {
    std::uint16_t place;  // in the panel, counted in pairs
    std::array<std::int8_t, 2> levels;
  };

  // With more for each word of depth, checking them costs more than widening every byte.
  static constexpr Index kMostPerWord = 4;

  Index count;  // negative if there were too many
  std::array<Pair, kMostPerWord * kDepthBlock> pairs;
};

using StripSums = std::array<std::array<std::int32_t, kPanelWidth>, kStripRows>;

// Both need AVX2.
void find_large_pairs(const Word* panel, Index words, LargePairs& found);
StripSums lost_to_saturation(const Strip& strip);

}  // namespace tamis::cpu

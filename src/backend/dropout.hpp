// Dropout masks as a hash of row, site and column: the backward pass computes them again instead of storing
// them.
#pragma once

#include <cstdint>
#include <span>

#include "tensor/matrix.hpp"

namespace tamis {

// Every back end must keep exactly the elements that keeps() does.
struct Dropout {
  static constexpr std::uint32_t kColumnStep = 0x9E3779B9U;
  static constexpr std::uint32_t kFirstMultiplier = 0x85EBCA6BU;
  static constexpr std::uint32_t kSecondMultiplier = 0xC2B2AE35U;
  // In attention, a weight's column is its head times this, plus the position attended to.
  static constexpr Index kColumnsPerHead = 1 << 16;

  float rate = 0;
  std::uint32_t site = 0;               // tells one use in the network from another
  std::span<const std::uint32_t> keys;  // one a row

  // The finaliser of MurmurHash3.
  static constexpr std::uint32_t mix(std::uint32_t x) {
    x = (x ^ (x >> 16U)) * kFirstMultiplier;
    x = (x ^ (x >> 13U)) * kSecondMultiplier;
    return x ^ (x >> 16U);
  }

  bool active() const { return rate > 0; }
  float scale() const { return 1 / (1 - rate); }
  std::int32_t threshold() const { return static_cast<std::int32_t>(rate * 0x1p24F); }
  std::uint32_t seed(Index row) const { return mix(keys[row] ^ mix(site + 1)); }

  bool keeps(Index row, Index col) const {
    const std::uint32_t hash = mix(seed(row) + static_cast<std::uint32_t>(col) * kColumnStep);
    return static_cast<std::int32_t>(hash >> 8U) >= threshold();
  }
};

}  // namespace tamis

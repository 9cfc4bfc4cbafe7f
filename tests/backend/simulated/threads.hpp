// A block's threads on the processor: each is a fiber, which runs until it has to wait for the others.
#pragma once

#include <array>
#include <cstdint>

#include "backend/simulated/gpu.hpp"

namespace tamis::simulated {

inline constexpr unsigned kLanes = 32;

inline Extent block_index;
inline Extent thread_index;

// Where a thread waits. All of a warp must wait at the same kind.
enum class Meeting { end, block, warp, shuffle, multiply, transpose };

using Offer = std::array<std::uint32_t, 6>;
using Offers = std::array<Offer, kLanes>;

// Returns what each of the warp's lanes brought.
const Offers& meet(Meeting kind, const Offer& own = {});

}  // namespace tamis::simulated

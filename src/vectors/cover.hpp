// Picks a few vectors that stand for many: greedy facility location.
#pragma once

#include "backend/backend.hpp"
#include "vectors/vectors.hpp"

namespace tamis {

// `count` of the unit vectors, in the order of their gain. Each pick is the one that most raises the weighted
// likeness of all the vectors to their nearest pick.
std::vector<std::size_t> cover(Backend& backend, const Vectors& units, std::span<const float> weights,
                               Index count);

}  // namespace tamis

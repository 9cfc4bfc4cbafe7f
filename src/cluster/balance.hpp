// Gives each rank about as many tokens as the others.
#pragma once

#include <span>
#include <vector>

#include "tensor/matrix.hpp"

namespace tamis::cluster {

// The rank of each row. `loads` holds the tokens that each rank has already, and gains those of its rows.
std::vector<int> deal(std::span<const Index> tokens, std::span<Index> loads);

}  // namespace tamis::cluster

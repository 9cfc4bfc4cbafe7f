// Gives each rank about as many tokens as the others.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "tensor/matrix.hpp"

namespace tamis::cluster {

// The rank of each row. `loads` holds the tokens that each rank has already, and gains those of its rows.
// The longest first, each to the rank with the fewest: the short ones at the end even out what is left.
inline std::vector<int> deal(std::span<const Index> tokens, std::span<Index> loads) {
  std::vector<std::size_t> order(tokens.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t row) { return tokens[row]; });
  std::vector<int> ranks(tokens.size());
  for (const std::size_t row : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += tokens[row];
    ranks[row] = static_cast<int>(lightest - loads.begin());
  }
  return ranks;
}

}  // namespace tamis::cluster

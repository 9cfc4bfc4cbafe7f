#include "train/shortcuts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tamis::training {

std::vector<float> sample_rows(std::span<const double> sizes, double typical, RandomKey key) {
  // With more rows than this, setting them apart costs more than it saves.
  constexpr double kMostWorthPicking = 0.85;
  const auto count = static_cast<double>(sizes.size());
  const double least = std::clamp(2 / count, 0.05, 1.0);
  std::vector<double> chances;
  for (const double size : sizes) chances.push_back(size < typical ? std::max(size / typical, least) : 1);
  std::vector<float> weights(sizes.size(), 1);
  if (std::accumulate(chances.begin(), chances.end(), 0.0) > kMostWorthPicking * count) return weights;

  // One draw for all: the number of rows picked then hardly varies.
  double credit = key.uniform();
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    credit += chances[row];
    weights[row] = credit >= 1 ? static_cast<float>(1 / chances[row]) : 0;
    if (credit >= 1) credit -= 1;
  }
  return weights;
}

float next_typical_size(float typical, double mean_square) {
  constexpr double kNewShare = 0.2;
  return static_cast<float>(std::sqrt(std::lerp(double{typical} * typical, mean_square, kNewShare)));
}

}  // namespace tamis::training

#include "vectors/cover.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "vectors/similarity.hpp"

namespace tamis {

std::vector<std::size_t> cover(Backend& backend, const Vectors& units, std::span<const float> weights,
                               Index count) {
  // Likeness falls by e for each fifth of a cosine, so a pick gains little beyond its nearest vectors.
  constexpr float kSharpness = 5;
  constexpr Index kMostNeighbours = 128;
  if (units.size() == 0) return {};
  const Index reach = std::min(kMostNeighbours, units.size());
  std::vector<Neighbour> graph = Similarity(backend, units).nearest(units, reach);
  for (Neighbour& edge : graph) edge.similarity = std::exp(kSharpness * (edge.similarity - 1));
  const auto edges_of = [&](Index row) { return std::span(graph).subspan(row * reach, reach); };

  std::vector<float> covered(units.size());
  const auto gain_of = [&](Index row) {
    double gain = 0;
    for (const auto& [other, likeness] : edges_of(row))
      gain += weights[other] * std::max(likeness - covered[other], 0.F);
    return gain;
  };
  // Gains only fall, so one that is out of date is an upper bound. Of equal ones, the first row's is on top.
  std::priority_queue<std::pair<double, Index>> bounds;
  for (Index row = 0; row < units.size(); ++row) bounds.emplace(gain_of(row), -row);
  std::vector<std::size_t> picks;
  while (!bounds.empty() && std::ssize(picks) < count) {
    const Index row = -bounds.top().second;
    bounds.pop();
    if (const double gain = gain_of(row); !bounds.empty() && gain < bounds.top().first) {
      bounds.emplace(gain, -row);
      continue;
    }
    picks.push_back(row);
    for (const auto& [other, likeness] : edges_of(row)) covered[other] = std::max(covered[other], likeness);
  }
  return picks;
}

}  // namespace tamis

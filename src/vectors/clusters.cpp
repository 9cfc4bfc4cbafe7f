#include "vectors/clusters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "vectors/similarity.hpp"

namespace tamis {
namespace {

constexpr int kSmoothings = 7;
constexpr Index kMostNeighbours = 10;
// A class needs so many rows for each neighbour, or smoothing would run it together with others.
constexpr Index kRowsForANeighbour = 12;
constexpr int kRounds = 10;
constexpr int kBalancings = 5;
constexpr float kTemperature = 0.025F;
// The name's share in its class's centre.
constexpr float kAnchor = 0.35F;
// How hard the classes are pressed to equal sizes, from 0 to 1.
constexpr float kBalance = 0.9F;

// Averages each vector with its nearest ones, and with those that it is nearest to, several times over.
Vectors smoothed(Backend& backend, Vectors rows, Index neighbours) {
  if (neighbours == 0) return rows;
  // The nearest is the row itself.
  const Index reach = neighbours + 1;
  const std::vector<Neighbour> graph = Similarity(backend, rows).nearest(rows, reach);
  for (int pass = 0; pass < kSmoothings; ++pass) {
    Vectors sums = Vectors::zeros(rows.size(), rows.width);
    for (Index edge = 0; edge < std::ssize(graph); ++edge) {
      add_scaled(sums[edge / reach], rows[graph[edge].row]);
      add_scaled(sums[graph[edge].row], rows[edge / reach]);
    }
    sums.normalize();
    rows = std::move(sums);
  }
  return rows;
}

// From cosines to probabilities, with a bias for each class that presses it towards an equal share.
Vectors balanced_shares(Vectors odds) {
  for (Index row = 0; row < odds.size(); ++row) {
    const float top = std::ranges::max(odds[row]);
    for (float& value : odds[row]) value = std::exp((value - top) / kTemperature);
  }
  std::vector<float> factors(odds.width, 1);
  for (int pass = 0;; ++pass) {
    Vectors shares = odds;
    for (Index row = 0; row < shares.size(); ++row) {
      const std::span<float> own = shares[row];
      const float total = std::inner_product(own.begin(), own.end(), factors.begin(), 0.F);
      for (Index id = 0; id < odds.width; ++id) own[id] *= factors[id] / total;
    }
    if (pass == kBalancings) return shares;
    const std::vector<float> sizes = shares.mean();
    for (Index id = 0; id < odds.width; ++id)
      factors[id] = std::pow(factors[id] / (sizes[id] * static_cast<float>(odds.width) + 1e-6F), kBalance);
  }
}

}  // namespace

Vectors cluster_by_names(Backend& backend, Vectors rows, Vectors names) {
  // What all the rows have in common says nothing of their classes.
  const std::vector<float> common = rows.mean();
  for (Vectors* vectors : {&rows, &names}) {
    vectors->subtract(common);
    vectors->normalize();
  }
  const Index neighbours = std::min(kMostNeighbours, rows.size() / names.size() / kRowsForANeighbour);
  rows = smoothed(backend, std::move(rows), neighbours);

  Vectors centres = names;
  for (int round = 1;; ++round) {
    Vectors shares = balanced_shares(Similarity(backend, centres).of(rows));
    if (round == kRounds) return shares;
    std::ranges::fill(centres.values, 0.F);
    for (Index row = 0; row < rows.size(); ++row) {
      for (Index id = 0; id < names.size(); ++id) {
        if (shares[row][id] > 1e-3F) add_scaled(centres[id], rows[row], shares[row][id]);
      }
    }
    centres.normalize();
    add_scaled(centres.values, names.values, kAnchor / (1 - kAnchor));
    centres.normalize();
  }
}

}  // namespace tamis

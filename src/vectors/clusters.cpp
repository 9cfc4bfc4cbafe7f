#include "vectors/clusters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "vectors/similarity.hpp"

namespace tamis {
namespace {

struct Smoothing {
  Index neighbours;
  int passes;
};
// Each leaves a few clusters under the wrong names, and not the same few, so their answers are averaged.
constexpr std::array<Smoothing, 4> kSmoothings{{{9, 2}, {5, 12}, {9, 12}, {15, 5}}};
constexpr Index kMostNeighbours = 15;
// A class needs so many rows for each neighbour, or smoothing would run it together with others.
constexpr Index kRowsForANeighbour = 8;
constexpr int kRounds = 10;
constexpr int kBalancings = 5;
constexpr float kTemperature = 0.025F;
// The name's share in its class's centre.
constexpr float kAnchor = 0.35F;
// How hard the classes are pressed to equal sizes, from 0 to 1.
constexpr float kBalance = 0.9F;

// Averages each vector with its nearest ones, and with those that it is nearest to, several times over.
// `graph` has each row's nearest rows, the first of which is itself.
Vectors smoothed(Vectors rows, std::span<const Neighbour> graph, Smoothing smoothing) {
  const Index reach = std::ssize(graph) / rows.size();
  const Index neighbours = smoothing.neighbours * (reach - 1) / kMostNeighbours;
  for (int pass = 0; pass < smoothing.passes && neighbours > 0; ++pass) {
    Vectors sums = Vectors::zeros(rows.size(), rows.width);
    for (Index edge = 0; edge < std::ssize(graph); ++edge) {
      if (edge % reach > neighbours) continue;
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

Vectors settled_shares(Backend& backend, const Vectors& rows, const Vectors& names) {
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

}  // namespace

Vectors cluster_by_names(Backend& backend, Vectors rows, Vectors names) {
  // What all the rows have in common says nothing of their classes.
  const std::vector<float> common = rows.mean();
  for (Vectors* vectors : {&rows, &names}) {
    vectors->subtract(common);
    vectors->normalize();
  }
  const Index neighbours = std::min(kMostNeighbours, rows.size() / names.size() / kRowsForANeighbour);
  const std::vector<Neighbour> graph = Similarity(backend, rows).nearest(rows, neighbours + 1);
  Vectors mean = Vectors::zeros(rows.size(), names.size());
  for (const Smoothing smoothing : kSmoothings)
    add_scaled(mean.values, settled_shares(backend, smoothed(rows, graph, smoothing), names).values,
               1.F / kSmoothings.size());
  return mean;
}

}  // namespace tamis

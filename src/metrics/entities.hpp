// Precision, recall and F1 over whole entities, as seqeval counts them.
#pragma once

#include "data/mention.hpp"
#include "metrics/intervals.hpp"

namespace tamis::metrics {

class EntityCounts {
 public:
  explicit EntityCounts(std::span<const std::string> types) : types_(types), tally_(3 * types.size() + 2) {}

  // Both lists are in order. `loss` is the sum over so many `words`.
  void add_row(std::span<const data::Mention> truth, std::span<const data::Mention> found, double loss,
               double words);

  // Its classes are the types. The intervals resample rows.
  Metrics measure(bool intervals, std::uint64_t seed) const;

 private:
  std::vector<double> figures(std::span<const double> sums) const;

  std::span<const std::string> types_;
  Tally tally_;  // for each type the hits, the true and the found; then the loss and the words
};

}  // namespace tamis::metrics

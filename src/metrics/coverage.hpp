// How accuracy rises as the rows with the lowest scores are left unanswered.
#pragma once

#include <span>
#include <vector>

#include "metrics/curves.hpp"

namespace tamis::metrics {

// Answering the rows whose scores are above `threshold`.
struct Cut {
  float threshold = 0;
  Flagged answered;  // its hits are right

  std::int64_t rows() const { return answered.hits + answered.alarms; }
  double accuracy() const { return static_cast<double>(answered.hits) / static_cast<double>(rows()); }
  // The low end of its 95% interval.
  double sure_accuracy() const;
};

// One between each two different scores, and one below them all, from the fewest rows to the most. A row is
// positive if it is right.
Stored<Cut> all_cuts(std::vector<Ranked> rows);

// How many answers, all of them right, it takes to be sure of `accuracy`.
std::int64_t fewest_rows_for(double accuracy);

}  // namespace tamis::metrics

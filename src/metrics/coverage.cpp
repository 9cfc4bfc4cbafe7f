#include "metrics/coverage.hpp"

#include <cmath>
#include <numeric>

#include "metrics/intervals.hpp"

namespace tamis::metrics {

double Cut::sure_accuracy() const { return share_interval(accuracy(), rows()).low; }

Stored<Cut> all_cuts(std::vector<Ranked> rows) {
  sort_by_score(rows);
  Stored<Cut> cuts;
  Flagged answered;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ++(rows[i].positive ? answered.hits : answered.alarms);
    const float next = i + 1 < rows.size() ? rows[i + 1].score : 0;
    if (next >= rows[i].score) continue;
    // Between neighbouring floats, the middle may round up to the higher.
    const float middle = std::midpoint(next, rows[i].score);
    cuts.push_back({i + 1 < rows.size() && middle < rows[i].score ? middle : next, answered});
  }
  return cuts;
}

std::int64_t fewest_rows_for(double accuracy) {
  // With n right of n, the interval starts at n / (n + c).
  const double constant = 1 / share_interval(1, 1).low - 1;
  return static_cast<std::int64_t>(std::ceil(constant * accuracy / (1 - accuracy)));
}

}  // namespace tamis::metrics

// How well scores put a label's rows above the others: ROC AUC and average precision.
#pragma once

#include <cstdint>
#include <vector>

#include "tamis/metrics.hpp"

namespace tamis::metrics {

struct Ranked {
  float score = 0;
  bool positive = false;
  std::uint32_t row = 0;
};

// Highest first.
void sort_by_score(std::vector<Ranked>& rows);

// The mean of each figure over the labels that are added. Its variance is the sum of squares of its
// derivatives by the rows' weights (the infinitesimal jackknife; for AUC, DeLong's estimate), which needs no
// resampling.
class RankingMeans {
 public:
  explicit RankingMeans(std::size_t rows) : auc_influence_(rows), precision_influence_(rows) {}

  // Reorders `rows`. A label that all rows have, or none, is left out.
  void add_label(std::vector<Ranked>& rows);

  // "auc" and "average_precision", or nothing if no label counted.
  std::vector<Score> scores() const;

 private:
  int labels_ = 0;
  double auc_ = 0;
  double precision_ = 0;
  std::vector<double> auc_influence_;
  std::vector<double> precision_influence_;
};

}  // namespace tamis::metrics

// What lies behind the figures: counts at each threshold, ROC and precision-recall curves, reliability, and
// the rows that are wrong.
#pragma once

#include <algorithm>
#include <cmath>

#include "metrics/measure.hpp"
#include "metrics/ranking.hpp"

namespace tamis::metrics {

inline constexpr std::size_t kConfidenceBins = 15;

// A bin includes its upper edge.
inline std::size_t confidence_bin(double score) {
  return static_cast<std::size_t>(std::max(std::ceil(score * kConfidenceBins), 1.0)) - 1;
}

// Of the rows above a threshold, those that have the label and those that do not.
struct Flagged {
  std::int64_t hits = 0;
  std::int64_t alarms = 0;
};

struct ConfidenceBin {
  std::int64_t count = 0;
  double confidence = 0;  // both are means
  double truth = 0;
};

struct Mistake {
  std::size_t row = 0;
  std::size_t label = 0;  // the class predicted, or else the label that is furthest off
  float size = 0;         // how far that label's score is from the truth
};

// Each row's scores and labels, as `predict` gives them. What `scored` views must outlive it.
class Outcomes {
 public:
  explicit Outcomes(const Scored& scored);

  float score(std::size_t row, std::size_t label) const {
    return scores_[row * scored_.labels.size() + label];
  }
  const std::vector<int>& truth(std::size_t row) const { return truths_[row]; }

  // Every row by its score for `label`, highest first.
  std::vector<Ranked> ranked(std::size_t label) const;

  // The bins of the calibration error, empty ones included.
  std::vector<ConfidenceBin> reliability() const;

  // One for each wrong row, largest first.
  std::vector<Mistake> mistakes() const;

 private:
  Scored scored_;
  std::vector<float> scores_;
  std::vector<std::vector<int>> truths_;
  std::vector<std::vector<int>> predictions_;
};

// In these, `rows` are highest first.

// A row is flagged if its score is above the threshold. `thresholds` rise.
std::vector<Flagged> flagged_above(std::span<const Ranked> rows, std::span<const float> thresholds);

// Exact points of the ROC and precision-recall curves, from no row flagged to all. A point is left out if the
// one kept before it is within `resolution` in recall, precision and the rate of false alarms.
std::vector<Flagged> ranking_curve(std::span<const Ranked> rows, double resolution);

// At most `count` of the rows, spread over the scores from 1 to 0 as evenly as they allow.
std::vector<Ranked> spread_by_score(std::span<const Ranked> rows, std::size_t count);

}  // namespace tamis::metrics

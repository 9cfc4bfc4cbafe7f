// A classifier's outcomes, and what is read from them: scores, counts at each threshold, ROC and
// precision-recall curves, reliability, and the rows that are wrong.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "data/targets.hpp"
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
  std::uint32_t row = 0;
  std::uint32_t label = 0;  // the class predicted, or else the label that is furthest off
  float size = 0;           // how far that label's score is from the truth
};

// Each row's scores and labels, as `predict` gives them, beside the truth.
struct Outcomes {
  std::span<const std::string> labels;
  data::Targets targets;
  bool exclusive = false;  // as in TaskInfo
  Stored<float> scores;    // [rows, labels]
  Ragged<int> truths;      // both are in id order
  Ragged<int> predictions;

  float score(std::size_t row, std::size_t label) const { return scores[row * labels.size() + label]; }
  float target(std::size_t row, std::size_t label) const { return targets.row(row)[label]; }
  bool has(std::size_t row, std::size_t label) const {
    return std::ranges::binary_search(truths[row], static_cast<int>(label));
  }
  bool chosen(std::size_t row, std::size_t label) const {
    return std::ranges::binary_search(predictions[row], static_cast<int>(label));
  }
  // Whether the score is a confidence to be calibrated. Of classes, only the predicted one's is.
  bool claims(std::size_t row, std::size_t label) const { return !exclusive || chosen(row, label); }

  // In row order.
  std::vector<Ranked> scored_for(std::size_t label) const;

  // The bins of the calibration error, empty ones included.
  std::vector<ConfidenceBin> reliability() const;

  // One for each wrong row, largest first. `size_of` a row and a label is negative where they are right.
  std::vector<Mistake> mistakes(const std::function<float(std::size_t, std::size_t)>& size_of) const;
};

// In these, `rows` are highest first.

// A row is flagged if its score is above the threshold. `thresholds` rise.
std::vector<Flagged> flagged_above(std::span<const Ranked> rows, std::span<const float> thresholds);

// Exact points of the ROC and precision-recall curves, from no row flagged to all. A point is left out if the
// one kept before it is within `resolution` in recall, precision and the rate of false alarms.
std::vector<Flagged> ranking_curve(std::span<const Ranked> rows, double resolution);

// At most `count` of the rows, spread over the scores from 1 to 0 as evenly as they allow.
std::vector<Ranked> spread_by_score(std::span<const Ranked> rows, std::size_t count);

// What is wanted beside the scores themselves.
struct Extras {
  bool intervals = true;
  std::uint64_t seed = 0;  // of their resampling
  bool confusion = true;
  bool absent_classes = true;
};

// By scikit-learn's definitions, in no order, for at least one row.
Metrics measure_classes(const Outcomes& outcomes, const Stored<double>& losses, const Extras& extras);

}  // namespace tamis::metrics

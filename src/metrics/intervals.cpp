#include "metrics/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"

namespace tamis::metrics {
namespace {

constexpr double kNormalQuantile = 1.959963984540054;  // at 97.5%

double quantile_of_sorted(std::span<const double> values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[below + 1], position - static_cast<double>(below));
}

}  // namespace

bool higher_is_better(std::string_view name) {
  return name != "loss" && name != "mse" && name != "mae" && name != "calibration_error";
}

Score mean_score(std::string name, const Stored<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  Score score{std::move(name), mean};
  if (values.size() < 2) return score;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double margin = kNormalQuantile * std::sqrt(squares / (count - 1) / count);
  score.interval = {std::max(mean - margin, 0.0), mean + margin};
  return score;
}

Interval share_interval(double share, std::size_t rows) {
  const auto count = static_cast<double>(rows);
  const double pull = kNormalQuantile * kNormalQuantile / count;
  const double centre = (share + pull / 2) / (1 + pull);
  const double margin = std::sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
  return {std::clamp(centre - margin, 0.0, share), std::clamp(centre + margin, share, 1.0)};
}

Interval logit_interval(double value, double variance) {
  if (value <= 0 || value >= 1 || variance <= 0) return {value, value};
  const double factor = std::exp(kNormalQuantile * std::sqrt(variance) / (value * (1 - value)));
  const double odds_against = (1 - value) / value;
  return {std::min(value, 1 / (1 + odds_against * factor)), std::max(value, 1 / (1 + odds_against / factor))};
}

Interval fisher_interval(double correlation, double variance) {
  const double margin = kNormalQuantile * std::sqrt(variance);
  return {std::tanh(std::atanh(correlation) - margin), std::tanh(std::atanh(correlation) + margin)};
}

Interval jackknife_interval(double value, std::span<const double> without_each) {
  const auto count = static_cast<double>(without_each.size());
  const double mean = std::accumulate(without_each.begin(), without_each.end(), 0.0) / count;
  double squares = 0;
  for (const double one : without_each) squares += (one - mean) * (one - mean);
  // Fisher's expansion of Student's quantile: within 1% from five degrees of freedom up.
  const double quantile = kNormalQuantile + 2.372 / (count - 1) + 2.822 / ((count - 1) * (count - 1));
  const double margin = quantile * std::sqrt(squares * (count - 1) / count);
  return {value - margin, value + margin};
}

std::vector<double> Tally::weighted_sums(std::span<const std::uint32_t> weights) const {
  std::vector<double> totals(slots_);
  for (std::size_t row = 0; row < rows(); ++row) {
    const double weight = weights[row];
    if (weight == 0) continue;
    for (const Entry& entry : rows_[row]) totals[entry.slot] += weight * entry.amount;
  }
  return totals;
}

std::vector<double> Tally::sums() const { return weighted_sums(std::vector<std::uint32_t>(rows(), 1)); }

std::vector<Interval> Tally::bootstrap(const Figures& figures, std::uint64_t seed) const {
  // Many rows give a narrow interval, whose ends fewer resamples place well enough.
  constexpr std::size_t kDraws = 5'000'000;
  const std::size_t resamples = std::clamp<std::size_t>(kDraws / rows(), 200, 1000);
  const std::vector<double> actual = figures(sums());
  std::vector<std::vector<double>> drawn(actual.size());
  std::vector<std::uint32_t> weights;
  for (std::size_t resample = 0; resample < resamples; ++resample) {
    const RandomKey key = RandomKey(seed).fork("bootstrap").fork(resample);
    weights.assign(rows(), 0);
    for (std::size_t draw = 0; draw < rows(); ++draw) ++weights[key.fork(draw).below(rows())];
    const std::vector<double> values = figures(weighted_sums(weights));
    for (std::size_t i = 0; i < values.size(); ++i) drawn[i].push_back(values[i]);
  }
  std::vector<Interval> intervals;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    std::ranges::sort(drawn[i]);
    // Resampling inflates the calibration error and deflates F1 over rare classes, at times past the figure.
    intervals.push_back({std::min(actual[i], quantile_of_sorted(drawn[i], 0.025)),
                         std::max(actual[i], quantile_of_sorted(drawn[i], 0.975))});
  }
  return intervals;
}

}  // namespace tamis::metrics

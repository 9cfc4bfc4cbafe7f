// Scores with 95% intervals: in closed form where there is one, and by the bootstrap for figures made of
// counts.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/stored.hpp"
#include "tamis/metrics.hpp"

namespace tamis::metrics {

bool higher_is_better(std::string_view name);

// The mean of values that are not negative, with the normal interval.
Score mean_score(std::string name, const Stored<double>& values);

// Wilson's interval.
Interval share_interval(double share, std::size_t rows);

// For a figure from 0 to 1 with a known variance: the normal interval of its logit.
Interval logit_interval(double value, double variance);

// For a correlation, given the variance of its Fisher transform.
Interval fisher_interval(double correlation, double variance);

// Student's interval around `value`, given what it becomes without each of two or more groups of the rows.
Interval jackknife_interval(double value, std::span<const double> without_each);

// What each row adds to a set of sums. A row touches few, so resampling costs the same for any number of
// classes.
class Tally {
 public:
  using Figures = std::function<std::vector<double>(std::span<const double> sums)>;

  explicit Tally(std::size_t slots) : slots_(slots) {}

  void add(std::size_t slot, double amount = 1) { row_.push_back({slot, amount}); }
  void end_row() {
    rows_.push_back(row_);
    row_.clear();
  }

  std::vector<double> sums() const;

  // The percentile interval of each of `figures`, over rows drawn with replacement.
  std::vector<Interval> bootstrap(const Figures& figures, std::uint64_t seed) const;

 private:
  struct Entry {
    std::size_t slot;
    double amount;
  };

  std::size_t rows() const { return rows_.size(); }
  std::vector<double> weighted_sums(std::span<const std::uint32_t> weights) const;

  std::size_t slots_;
  Ragged<Entry> rows_;
  std::vector<Entry> row_;  // the one that is being added
};

}  // namespace tamis::metrics

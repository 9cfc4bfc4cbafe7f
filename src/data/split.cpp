#include "data/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/errors.hpp"
#include "base/random.hpp"

namespace tamis::data {
namespace {

using Rows = std::vector<std::size_t>;
using Unit = std::span<const std::uint32_t>;  // rows that must stay together
using Stratum = std::vector<std::uint32_t>;   // the numbers of units

// Counts the training rows of each label, and keeps the last ones from being held out.
class LabelStock {
 public:
  explicit LabelStock(const Targets& targets)
      : targets_(targets), left_(targets.width), rows_left_(targets.rows) {
    for (std::size_t row = 0; row < targets.rows; ++row) {
      for (const int id : targets.labels(row)) ++left_[id];
    }
  }

  // The unit's rarest label, or one past the last if it has none.
  std::size_t rarest(Unit unit) const {
    std::size_t best = left_.size();
    for (const std::size_t row : unit) {
      for (const std::size_t id : targets_.labels(row)) {
        if (best == left_.size() || left_[id] < left_[best]) best = id;
      }
    }
    return best;
  }

  bool take(Unit unit) {
    std::map<std::size_t, std::size_t> needed;
    for (const std::size_t row : unit) {
      for (const std::size_t id : targets_.labels(row)) ++needed[id];
    }
    const auto is_last = [&](const auto& need) { return need.second >= left_[need.first]; };
    if (unit.size() >= rows_left_ || std::ranges::any_of(needed, is_last)) return false;
    for (const auto& [id, count] : needed) left_[id] -= count;
    rows_left_ -= unit.size();
    return true;
  }

 private:
  const Targets& targets_;
  Rows left_;
  std::size_t rows_left_;
};

// By the tenth of the values that they lie in.
std::vector<Stratum> strata_by_value(const RowSets& units, const Targets& targets) {
  constexpr std::size_t kBands = 10;
  std::vector<std::pair<float, std::uint32_t>> order(units.size());
  for (std::uint32_t unit = 0; unit < order.size(); ++unit)
    order[unit] = {targets.row(units[unit][0])[0], unit};
  std::ranges::sort(order);
  std::vector<Stratum> strata(kBands);
  for (std::size_t i = 0; i < order.size(); ++i) strata[i * kBands / order.size()].push_back(order[i].second);
  return strata;
}

// By their rarest label, if rows have labels.
std::vector<Stratum> stratify(const RowSets& units, const Targets& targets, const LabelStock& stock) {
  if (targets.labels_of == nullptr && !targets.tagged) return strata_by_value(units, targets);
  std::vector<Stratum> strata(targets.width + 1);
  for (std::uint32_t unit = 0; unit < units.size(); ++unit) strata[stock.rarest(units[unit])].push_back(unit);
  return strata;
}

Rows held_out_rows(const Dataset& dataset, const Targets& targets, const SplitOptions& options) {
  const RowSets units(dataset.texts, dataset.groups);
  LabelStock stock(targets);
  std::vector<Stratum> strata = stratify(units, targets, stock);
  Rows held_out;
  const auto hold_out = [&](Unit unit) {
    if (stock.take(unit)) held_out.insert(held_out.end(), unit.begin(), unit.end());
  };

  // The quota runs on from one stratum to the next, so that their roundings do not add up.
  double quota = 0;
  for (std::size_t index = 0; index < strata.size(); ++index) {
    shuffle(std::span(strata[index]), RandomKey(options.seed).fork("split").fork(index));
    for (const std::size_t unit : strata[index])
      quota += options.fraction * static_cast<double>(units[unit].size());
    for (const std::size_t unit : strata[index]) {
      if (static_cast<double>(2 * held_out.size() + units[unit].size()) <= 2 * quota) hold_out(units[unit]);
    }
  }
  if (!held_out.empty()) return held_out;
  // Every group may be larger than the quota; the smallest is then better than none.
  Stratum all;
  for (const Stratum& stratum : strata) all.insert(all.end(), stratum.begin(), stratum.end());
  std::ranges::stable_sort(all, {}, [&](std::size_t unit) { return units[unit].size(); });
  for (const std::size_t unit : all) {
    if (held_out.empty() && 2 * units[unit].size() <= dataset.size()) hold_out(units[unit]);
  }
  return held_out;
}

}  // namespace

RowList other_rows(std::size_t count, std::span<const std::size_t> rows) {
  RowList others;
  for (std::size_t row = 0; row < count; ++row) {
    if (!rows.empty() && rows.front() == row) {
      rows = rows.subspan(1);
    } else {
      others.push_back(row);
    }
  }
  return others;
}

Split split_rows(const Dataset& dataset, const Targets& targets, const SplitOptions& options) {
  if (std::isnan(options.fraction) || options.fraction < 0 || options.fraction >= 1) {
    refuse("the share of rows to hold out is {}; it must be from 0 up to but not including 1",
           options.fraction);
  }
  Split split;
  if (options.fraction > 0) split.valid = held_out_rows(dataset, targets, options);
  std::ranges::sort(split.valid);
  split.train = other_rows(dataset.size(), split.valid);
  return split;
}

std::size_t most_folds(const Dataset& dataset) { return RowSets(dataset.texts, dataset.groups).size(); }

std::vector<Rows> fold_rows(const Dataset& dataset, const Targets& targets, std::size_t count,
                            std::uint64_t seed) {
  const RowSets units(dataset.texts, dataset.groups);
  if (units.size() < count) {
    refuse("there {} only {}, too few for {} folds; give more rows or a lower @folds",
           units.size() == 1 ? "is" : "are",
           counted(units.size(), dataset.groups.empty() ? "different text" : "group"), count);
  }
  std::vector<Rows> folds(count);
  RandomKey key = RandomKey(seed).fork("folds");
  for (Stratum& stratum : stratify(units, targets, LabelStock(targets))) {
    shuffle(std::span(stratum), key = key.fork(1));
    for (const std::size_t unit : stratum)
      std::ranges::copy(units[unit], std::back_inserter(*std::ranges::min_element(folds, {}, &Rows::size)));
  }
  for (Rows& fold : folds) std::ranges::sort(fold);
  return folds;
}

}  // namespace tamis::data

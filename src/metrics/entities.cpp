#include "metrics/entities.hpp"

#include <algorithm>
#include <array>

namespace tamis::metrics {
namespace {

constexpr std::array kEntityFigures = {"precision", "recall", "f1"};

double share_or_zero(double part, double whole) { return whole > 0 ? part / whole : 0; }

void add_entity_figures(std::span<const double> counts, std::vector<double>& figures) {
  figures.insert(figures.end(), {share_or_zero(counts[0], counts[2]), share_or_zero(counts[0], counts[1]),
                                 share_or_zero(2 * counts[0], counts[1] + counts[2])});
}

}  // namespace

void EntityCounts::add_row(std::span<const data::Mention> truth, std::span<const data::Mention> found,
                           double loss, double words) {
  for (const data::Mention& entity : truth) {
    tally_.add(3 * std::size_t{entity.label} + 1);
    const auto same = std::ranges::lower_bound(found, entity.begin, {}, &data::Mention::begin);
    if (same != found.end() && *same == entity) tally_.add(3 * std::size_t{entity.label});
  }
  for (const data::Mention& entity : found) tally_.add(3 * std::size_t{entity.label} + 2);
  tally_.add(3 * types_.size(), loss);
  tally_.add(3 * types_.size() + 1, words);
  tally_.end_row();
}

// The three figures of each type and then of all, the macro F1 of the types that occur, and the loss.
std::vector<double> EntityCounts::figures(std::span<const double> sums) const {
  std::vector<double> values;
  std::array<double, 3> all{};
  double f1_sum = 0;
  double occurring = 0;
  for (std::size_t type = 0; type < types_.size(); ++type) {
    const std::span<const double> counts = sums.subspan(3 * type, 3);
    add_entity_figures(counts, values);
    std::ranges::transform(all, counts, all.begin(), std::plus());
    f1_sum += values.back();
    occurring += counts[1] + counts[2] > 0 ? 1 : 0;
  }
  add_entity_figures(all, values);
  values.insert(values.end(),
                {share_or_zero(f1_sum, occurring), share_or_zero(sums[sums.size() - 2], sums.back())});
  return values;
}

Metrics EntityCounts::measure(bool intervals, std::uint64_t seed) const {
  const std::vector<double> sums = tally_.sums();
  const std::vector<double> values = figures(sums);
  const std::vector<Interval> ends =
      intervals ? tally_.bootstrap([this](std::span<const double> drawn) { return figures(drawn); }, seed)
                : std::vector<Interval>();
  std::size_t next = 0;
  const auto take = [&](const char* name) {
    const std::size_t i = next++;
    return Score{name, values[i], intervals ? std::optional(ends[i]) : std::nullopt};
  };
  Metrics metrics;
  for (const std::string& type : types_) {
    ClassMetrics& own = metrics.classes.emplace_back(ClassMetrics{
        type, static_cast<std::int64_t>(sums[next + 1]), values[next], values[next + 1], values[next + 2]});
    for (const char* name : kEntityFigures) own.with_intervals.push_back(take(name));
  }
  for (const char* name : kEntityFigures) metrics.scores.push_back(take(name));
  for (const char* name : {"macro_f1", "loss"}) metrics.scores.push_back(take(name));
  return metrics;
}

}  // namespace tamis::metrics

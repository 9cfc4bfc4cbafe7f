#include "tasks/pairing.hpp"

#include <algorithm>
#include <numeric>

#include "base/random.hpp"
#include "metrics/intervals.hpp"

namespace tamis::tasks {
namespace {

// Without the rows of `group`; one that no row is in leaves all.
Metrics measure_without(const Scored& all, std::span<const std::uint16_t> group_of, std::size_t group) {
  RowList rows;
  for (std::size_t row = 0; row < all.rows(); ++row) {
    if (group_of[row] != group) rows.push_back(row);
  }
  Scored scored = all.subset(rows);
  scored.intervals = scored.confusion = false;
  return measure(scored);
}

}  // namespace

std::vector<Score> paired_differences(const Scored& one, const Scored& other, ThreadPool& pool) {
  // Each group costs the metrics of nearly all the rows, twice.
  constexpr std::size_t kValuesToMeasure = 12'000'000;
  const std::size_t groups = std::min(
      one.rows(), std::clamp<std::size_t>(kValuesToMeasure / (one.rows() * one.labels.size()), 20, 500));
  std::vector<std::uint16_t> group_of(one.rows());
  for (std::size_t row = 0; row < group_of.size(); ++row)
    group_of[row] = static_cast<std::uint16_t>(row % groups);
  shuffle(std::span(group_of), RandomKey(one.seed).fork("jackknife"));

  // The last pair is of all the rows.
  std::vector<std::pair<Metrics, Metrics>> pairs(groups + 1);
  pool.run(std::ssize(pairs), [&](std::int64_t group, int) {
    pairs[group] = {{.scores = measure_without(one, group_of, group).scores},
                    {.scores = measure_without(other, group_of, group).scores}};
  });
  std::vector<Score> differences;
  for (const Score& score : pairs.back().first.scores) {
    if (!pairs.back().second.find(score.name)) continue;
    std::vector<double> values;
    for (const auto& [first, second] : pairs) {
      const std::optional<double> from = first.find(score.name);
      const std::optional<double> less = second.find(score.name);
      if (from && less) values.push_back(*from - *less);
    }
    Score& difference = differences.emplace_back(Score{score.name, values.back()});
    values.pop_back();
    if (groups > 1 && values.size() == groups)
      difference.interval = metrics::jackknife_interval(difference.value, values);
  }
  return differences;
}

}  // namespace tamis::tasks

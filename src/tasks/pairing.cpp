#include "tasks/pairing.hpp"

#include <algorithm>
#include <numeric>

#include "base/random.hpp"
#include "metrics/intervals.hpp"

namespace tamis::tasks {
namespace {

// Without the rows of `group`; one that no row is in leaves all.
Metrics measure_without(Scored scored, std::span<const std::size_t> group_of, std::size_t group) {
  std::vector<float> logits;
  std::vector<float> targets;
  for (std::size_t row = 0; row < scored.rows(); ++row) {
    if (group_of[row] == group) continue;
    std::ranges::copy(scored.logits_of(row), std::back_inserter(logits));
    std::ranges::copy(scored.targets_of(row), std::back_inserter(targets));
  }
  scored.logits = logits;
  scored.targets = targets;
  scored.intervals = false;
  return measure(scored);
}

}  // namespace

std::vector<Score> paired_differences(const Scored& one, const Scored& other, ThreadPool& pool) {
  // Each group costs the metrics of nearly all the rows, twice.
  constexpr std::size_t kValuesToMeasure = 12'000'000;
  const std::size_t groups =
      std::min(one.rows(), std::clamp<std::size_t>(kValuesToMeasure / one.targets.size(), 20, 500));
  std::vector<std::size_t> group_of(one.rows());
  for (std::size_t row = 0; row < group_of.size(); ++row) group_of[row] = row % groups;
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

// The scores of a model that chooses labels, by scikit-learn's definitions.
#include "metrics/curves.hpp"

#include <array>
#include <cmath>

#include "metrics/intervals.hpp"

namespace tamis::metrics {
namespace {

// A Tally's slots: for each confidence bin, confidence less truth; then three counts for each label.
constexpr std::size_t hit_slot(std::size_t label) { return kConfidenceBins + 3 * label; }
constexpr std::size_t alarm_slot(std::size_t label) { return hit_slot(label) + 1; }
constexpr std::size_t miss_slot(std::size_t label) { return hit_slot(label) + 2; }

double ratio_or_zero(double part, double whole) { return whole > 0 ? part / whole : 0; }

struct LabelCounts {
  double hits = 0;
  double predicted = 0;
  double actual = 0;

  double precision() const { return ratio_or_zero(hits, predicted); }
  double recall() const { return ratio_or_zero(hits, actual); }
  double f1() const { return ratio_or_zero(2 * hits, predicted + actual); }
};

LabelCounts counts_of(std::span<const double> sums, std::size_t label) {
  const double hits = sums[hit_slot(label)];
  return {hits, hits + sums[alarm_slot(label)], hits + sums[miss_slot(label)]};
}

constexpr std::array kCountedNames{"precision",    "recall",   "f1",  "micro_precision",
                                   "micro_recall", "micro_f1", "mcc", "calibration_error"};

std::vector<double> counted_figures(const Outcomes& outcomes, std::span<const double> sums) {
  LabelCounts all;
  double averaged = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  double by_chance = 0;
  double predicted_squares = 0;
  double actual_squares = 0;
  for (std::size_t label = 0; label < outcomes.labels.size(); ++label) {
    const LabelCounts counts = counts_of(sums, label);
    const bool occurs = counts.predicted + counts.actual > 0;
    averaged += !outcomes.exclusive || occurs ? 1 : 0;
    if (!occurs) continue;
    precision += counts.precision();
    recall += counts.recall();
    f1 += counts.f1();
    all = {all.hits + counts.hits, all.predicted + counts.predicted, all.actual + counts.actual};
    by_chance += counts.predicted * counts.actual;
    predicted_squares += counts.predicted * counts.predicted;
    actual_squares += counts.actual * counts.actual;
  }
  const auto rows = static_cast<double>(outcomes.truths.size());
  const double spread = (rows * rows - predicted_squares) * (rows * rows - actual_squares);
  const double mcc = spread > 0 ? (all.hits * rows - by_chance) / std::sqrt(spread) : 0;
  double gaps = 0;
  for (const double gap : sums.first(kConfidenceBins)) gaps += std::abs(gap);
  const double confidences = outcomes.exclusive ? rows : rows * static_cast<double>(outcomes.labels.size());
  return {precision / averaged, recall / averaged, f1 / averaged, all.precision(),
          all.recall(),         all.f1(),          mcc,           gaps / confidences};
}

void tally_confidence(Tally& tally, const Outcomes& outcomes, std::size_t row) {
  std::array<double, kConfidenceBins> gaps{};
  for (std::size_t id = 0; id < outcomes.labels.size(); ++id) {
    const double score = outcomes.score(row, id);
    if (outcomes.claims(row, id)) gaps[confidence_bin(score)] += score - outcomes.target(row, id);
  }
  for (std::size_t bin = 0; bin < kConfidenceBins; ++bin) {
    if (gaps[bin] != 0) tally.add(bin, gaps[bin]);
  }
}

void tally_labels(Tally& tally, const Outcomes& outcomes, std::size_t row) {
  for (const std::size_t id : outcomes.truths[row])
    tally.add(outcomes.chosen(row, id) ? hit_slot(id) : miss_slot(id));
  for (const std::size_t id : outcomes.predictions[row]) {
    if (!outcomes.has(row, id)) tally.add(alarm_slot(id));
  }
}

// From the scores as `predict` gives them, so that its output yields the same figures, ties included.
std::vector<Score> ranking_scores(const Outcomes& outcomes, std::span<const double> sums,
                                  std::size_t first_label) {
  RankingMeans means(outcomes.truths.size());
  for (std::size_t id = first_label; id < outcomes.labels.size(); ++id) {
    if (counts_of(sums, id).actual == 0) continue;
    std::vector<Ranked> ranked = outcomes.scored_for(id);
    means.add_label(ranked);
  }
  return means.scores();
}

}  // namespace

Metrics measure_classes(const Outcomes& outcomes, const Stored<double>& losses, const Extras& extras) {
  const std::size_t rows = losses.size();
  const std::size_t labels = outcomes.labels.size();
  const bool binary = outcomes.exclusive && labels == 2;
  Metrics metrics;
  if (outcomes.exclusive && extras.confusion)
    metrics.confusion.assign(labels, std::vector<std::int64_t>(labels));
  if (binary) metrics.positive = outcomes.labels[1];

  Tally tally(hit_slot(labels));
  double right = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    right += std::ranges::equal(outcomes.predictions[row], outcomes.truths[row]) ? 1 : 0;
    if (!metrics.confusion.empty())
      ++metrics.confusion[outcomes.truths[row][0]][outcomes.predictions[row][0]];
    tally_labels(tally, outcomes, row);
    tally_confidence(tally, outcomes, row);
    tally.end_row();
  }
  const double accuracy = right / static_cast<double>(rows);
  const std::vector<double> sums = tally.sums();
  metrics.scores = ranking_scores(outcomes, sums, binary ? 1 : 0);
  metrics.scores.push_back(mean_score("loss", losses));
  metrics.scores.push_back({"accuracy", accuracy, share_interval(accuracy, rows)});

  const auto figures = [&](std::span<const double> totals) { return counted_figures(outcomes, totals); };
  const std::vector<double> values = figures(sums);
  const auto intervals =
      extras.intervals && rows > 1 ? tally.bootstrap(figures, extras.seed) : std::vector<Interval>{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    metrics.scores.push_back({kCountedNames[i], values[i]});
    if (!intervals.empty()) metrics.scores.back().interval = intervals[i];
  }
  // With every row right, or every row wrong, resampling sees no spread however few the rows are.
  for (Score& score : metrics.scores) {
    const bool pointlike = score.interval && score.interval->low == score.interval->high;
    if (pointlike && higher_is_better(score.name) && score.value >= 0)
      score.interval = share_interval(score.value, rows);
  }
  for (std::size_t id = 0; id < labels; ++id) {
    const LabelCounts counts = counts_of(sums, id);
    if (!extras.absent_classes && counts.predicted + counts.actual == 0) continue;
    metrics.classes.push_back({outcomes.labels[id], static_cast<std::int64_t>(counts.actual),
                               counts.precision(), counts.recall(), counts.f1()});
  }
  return metrics;
}

}  // namespace tamis::metrics

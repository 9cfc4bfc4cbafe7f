// The scores of single-label and multi-label tasks, by scikit-learn's definitions.
#include <algorithm>
#include <array>
#include <cmath>

#include "metrics/by_task.hpp"
#include "metrics/cross_entropy.hpp"
#include "metrics/curves.hpp"
#include "metrics/intervals.hpp"
#include "metrics/ranking.hpp"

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

std::vector<double> counted_figures(const Scored& scored, std::span<const double> sums) {
  const bool multi_label = scored.task == Task::multi_label;
  LabelCounts all;
  double averaged = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  double by_chance = 0;
  double predicted_squares = 0;
  double actual_squares = 0;
  for (std::size_t label = 0; label < scored.labels.size(); ++label) {
    const LabelCounts counts = counts_of(sums, label);
    averaged += multi_label || counts.predicted + counts.actual > 0 ? 1 : 0;
    precision += counts.precision();
    recall += counts.recall();
    f1 += counts.f1();
    all = {all.hits + counts.hits, all.predicted + counts.predicted, all.actual + counts.actual};
    by_chance += counts.predicted * counts.actual;
    predicted_squares += counts.predicted * counts.predicted;
    actual_squares += counts.actual * counts.actual;
  }
  const auto rows = static_cast<double>(scored.rows());
  const double spread = (rows * rows - predicted_squares) * (rows * rows - actual_squares);
  const double mcc = spread > 0 ? (all.hits * rows - by_chance) / std::sqrt(spread) : 0;
  double gaps = 0;
  for (const double gap : sums.first(kConfidenceBins)) gaps += std::abs(gap);
  const double confidences = multi_label ? static_cast<double>(scored.targets.size()) : rows;
  return {precision / averaged, recall / averaged, f1 / averaged, all.precision(),
          all.recall(),         all.f1(),          mcc,           gaps / confidences};
}

// With classes only the predicted one counts; with several labels a row, each does.
void tally_confidence(Tally& tally, const Scored& scored, std::size_t row, const Prediction& prediction) {
  std::array<double, kConfidenceBins> gaps{};
  for (std::size_t id = 0; id < prediction.scores.size(); ++id) {
    if (scored.task == Task::single_label && static_cast<int>(id) != prediction.labels[0]) continue;
    const double score = prediction.scores[id];
    gaps[confidence_bin(score)] += score - scored.targets_of(row)[id];
  }
  for (std::size_t bin = 0; bin < kConfidenceBins; ++bin) {
    if (gaps[bin] != 0) tally.add(bin, gaps[bin]);
  }
}

void tally_labels(Tally& tally, std::span<const int> truth, std::span<const int> predicted) {
  for (const int id : truth) {
    const auto label = static_cast<std::size_t>(id);
    tally.add(std::ranges::binary_search(predicted, id) ? hit_slot(label) : miss_slot(label));
  }
  for (const int id : predicted) {
    if (!std::ranges::binary_search(truth, id)) tally.add(alarm_slot(static_cast<std::size_t>(id)));
  }
}

// From the scores as `predict` gives them, so that its output yields the same figures, ties included.
std::vector<Score> ranking_scores(const Scored& scored, std::span<const float> scores,
                                  std::span<const std::vector<int>> truths) {
  const std::size_t labels = scored.labels.size();
  RankingMeans means(truths.size());
  std::vector<Ranked> ranked(truths.size());
  for (std::size_t id = scored.task == Task::single_label && labels == 2 ? 1 : 0; id < labels; ++id) {
    for (std::uint32_t row = 0; row < ranked.size(); ++row) {
      ranked[row] = {scores[row * labels + id], std::ranges::binary_search(truths[row], static_cast<int>(id)),
                     row};
    }
    means.add_label(ranked);
  }
  return means.scores();
}

}  // namespace

Metrics measure_classes(const Scored& scored) {
  const std::size_t rows = scored.rows();
  const std::size_t labels = scored.labels.size();
  const bool single = scored.task == Task::single_label;
  Metrics metrics;
  if (single) metrics.confusion.assign(labels, std::vector<std::int64_t>(labels));
  if (single && labels == 2) metrics.positive = scored.labels[1];

  Tally tally(hit_slot(labels));
  std::vector<double> losses(rows);
  std::vector<std::vector<int>> truths(rows);
  std::vector<float> scores;
  double right = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const Prediction prediction = decide(scored.logits_of(row), scored.rule());
    truths[row] = true_labels(scored, row);
    losses[row] = cross_entropy(scored, row, scored.temperature).loss;
    scores.insert(scores.end(), prediction.scores.begin(), prediction.scores.end());
    right += prediction.labels == truths[row] ? 1 : 0;
    if (single) ++metrics.confusion[truths[row][0]][prediction.labels[0]];
    tally_labels(tally, truths[row], prediction.labels);
    tally_confidence(tally, scored, row, prediction);
    tally.end_row();
  }

  const double accuracy = right / static_cast<double>(rows);
  metrics.scores = ranking_scores(scored, scores, truths);
  metrics.scores.push_back(mean_score("loss", losses));
  metrics.scores.push_back({"accuracy", accuracy, share_interval(accuracy, rows)});

  const std::vector<double> sums = tally.sums();
  const auto figures = [&](std::span<const double> totals) { return counted_figures(scored, totals); };
  const std::vector<double> values = figures(sums);
  const auto intervals =
      scored.intervals && rows > 1 ? tally.bootstrap(figures, scored.seed) : std::vector<Interval>{};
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
    metrics.classes.push_back({scored.labels[id], static_cast<std::int64_t>(counts.actual),
                               counts.precision(), counts.recall(), counts.f1()});
  }
  return metrics;
}

}  // namespace tamis::metrics

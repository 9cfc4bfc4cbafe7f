// Fits, on validation rows, the settings that turn logits into probabilities and decisions.
#include "metrics/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "metrics/cross_entropy.hpp"
#include "metrics/ranking.hpp"

namespace tamis::metrics {
namespace {

constexpr double kTemperatureRange = 100;  // the fit stays between this and its inverse

bool is_certain_and_right(const Scored& scored) {
  DecisionRule rule = scored.rule();
  rule.thresholds = {};
  for (std::size_t row = 0; row < scored.rows(); ++row) {
    if (decide(scored.logits_of(row), rule).labels != true_labels(scored, row)) return false;
  }
  return std::ranges::all_of(scored.targets, [](float target) { return target == 0 || target == 1; });
}

float best_threshold(std::vector<Ranked>& rows) {
  sort_by_score(rows);
  const auto positives = static_cast<double>(std::ranges::count(rows, true, &Ranked::positive));
  double hits = 0;
  double best_f1 = 0;
  double f1_at_half = 0;
  float best = 0.5F;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    hits += rows[i].positive ? 1 : 0;
    const float chosen = rows[i].score;
    const float next = i + 1 < rows.size() ? rows[i + 1].score : 0;
    if (next == chosen) continue;
    const double f1 = 2 * hits / (positives + static_cast<double>(i + 1));
    if (chosen > 0.5F) f1_at_half = f1;
    if (f1 <= best_f1) continue;
    best_f1 = f1;
    const float middle = (chosen + next) / 2;
    best = middle < chosen ? middle : next;  // two neighbouring floats have none between them
  }
  return best_f1 > f1_at_half ? best : 0.5F;
}

}  // namespace

// Newton's method on the inverse temperature, inside a bracket that each step narrows.
double fit_temperature(const Scored& scored) {
  if (scored.task == Task::regression || is_certain_and_right(scored)) return 1;
  double low = 1 / kTemperatureRange;
  double high = kTemperatureRange;
  double inverse = 1;
  for (int step = 0; step < 100; ++step) {
    double slope = 0;
    double curvature = 0;
    for (std::size_t row = 0; row < scored.rows(); ++row) {
      const CrossEntropy entropy = cross_entropy(scored, row, 1 / inverse);
      slope += entropy.slope;
      curvature += entropy.curvature;
    }
    if (slope == 0 || !std::isfinite(slope)) break;
    (slope > 0 ? high : low) = inverse;
    const double newton = curvature > 0 ? inverse - slope / curvature : 0;
    const double next = newton >= low && newton <= high ? newton : std::sqrt(low * high);
    const double change = std::abs(next - inverse);
    inverse = next;
    if (change < 1e-9 * inverse) break;
  }
  return 1 / inverse;
}

std::vector<float> fit_thresholds(const Scored& scored) {
  if (scored.task != Task::multi_label) return {};
  const DecisionRule one_label{Task::multi_label, 1, scored.temperature};
  std::vector<float> thresholds;
  std::vector<Ranked> rows(scored.rows());
  for (std::size_t id = 0; id < scored.labels.size(); ++id) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row] = {.score = decide(scored.logits_of(row).subspan(id, 1), one_label).scores[0],
                   .positive = scored.targets_of(row)[id] >= 0.5F};
    }
    thresholds.push_back(best_threshold(rows));
  }
  return thresholds;
}

}  // namespace tamis::metrics

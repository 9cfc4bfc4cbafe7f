#include "metrics/calibration.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tamis::metrics {

CrossEntropy softmax_entropy(std::span<const float> logits, std::span<const float> targets,
                             double temperature) {
  const double top = *std::ranges::max_element(logits);
  double sum = 0;
  double mean = 0;
  double square = 0;
  double wanted = 0;
  for (std::size_t id = 0; id < logits.size(); ++id) {
    const double logit = logits[id] - top;
    const double share = std::exp(logit / temperature);
    sum += share;
    mean += share * logit;
    square += share * logit * logit;
    wanted += targets[id] * logit;
  }
  mean /= sum;
  return {std::log(sum) - wanted / temperature, mean - wanted, square / sum - mean * mean};
}

// A sigmoid is a softmax against a logit of zero.
CrossEntropy sigmoid_entropy(float logit, float target, double temperature) {
  return softmax_entropy(std::array{0.0F, logit}, std::array{1 - target, target}, temperature);
}

// Newton's method on the inverse temperature, inside a bracket that each step narrows.
double least_loss_temperature(std::size_t rows,
                              const std::function<CrossEntropy(std::size_t, double)>& entropy) {
  constexpr double kTemperatureRange = 100;  // the fit stays between this and its inverse
  double low = 1 / kTemperatureRange;
  double high = kTemperatureRange;
  double inverse = 1;
  for (int step = 0; step < 100; ++step) {
    double slope = 0;
    double curvature = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const CrossEntropy one = entropy(row, 1 / inverse);
      slope += one.slope;
      curvature += one.curvature;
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

float best_threshold(std::vector<Ranked> rows) {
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

}  // namespace tamis::metrics

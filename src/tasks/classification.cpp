#include "tasks/classification.hpp"

#include "metrics/curves.hpp"

namespace tamis::tasks {

Metrics Classification::measure(const Scored& scored) const {
  Stored<double> losses;
  for (std::size_t row = 0; row < scored.rows(); ++row)
    losses.push_back(entropy(scored.logits_of(row), scored.targets_of(row), scored.temperature).loss);
  return metrics::measure_classes(outcomes_of(scored), losses,
                                  {scored.intervals, scored.seed, scored.confusion, scored.absent_classes});
}

double Classification::fit_temperature(const Scored& scored) const {
  const auto is_hard = [](float target) { return target == 0 || target == 1; };
  bool all_right = true;
  for (std::size_t row = 0; all_right && row < scored.rows(); ++row) {
    const Floats targets = scored.targets_of(row);
    all_right =
        decide(scored.logits_of(row), {scored.task, scored.temperature}).labels == true_labels(targets) &&
        std::ranges::all_of(targets, is_hard);
  }
  if (all_right) return 1;
  return metrics::least_loss_temperature(scored.rows(), [&](std::size_t row, double temperature) {
    return entropy(scored.logits_of(row), scored.targets_of(row), temperature);
  });
}

double binary_cross_entropy(double logit, double negative, double positive, float& gradient) {
  const auto softplus = [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); };
  gradient = static_cast<float>((negative + positive) / (1 + std::exp(-logit)) - positive);
  return negative * softplus(logit) + positive * softplus(-logit);
}

std::vector<int> ids_reaching(Floats targets, float least) {
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(targets); ++id) {
    if (targets[id] >= least) ids.push_back(id);
  }
  return ids;
}

}  // namespace tamis::tasks

// Scores a model's logits against the true labels.
#include "metrics/measure.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "metrics/by_task.hpp"

namespace tamis::metrics {
namespace {

void check_scored(const Scored& scored) {
  const bool one_logit =
      scored.task == Task::single_label && scored.labels.size() == 2 && scored.outputs() == 1;
  if (scored.logits.size() != (one_logit ? scored.rows() : scored.targets.size())) {
    fail("{} logits do not fit {} rows of {} labels", scored.logits.size(), scored.rows(),
         scored.labels.size());
  }
  const auto bad = std::ranges::find_if(scored.logits, [](float logit) { return !std::isfinite(logit); });
  if (bad == scored.logits.end()) return;
  fail(
      "the model's output for row {} is {}; its weights are damaged, or training diverged and needs a lower "
      "@lr",
      static_cast<std::size_t>(bad - scored.logits.begin()) / scored.outputs() + 1,
      std::isnan(*bad) ? "NaN" : "infinite");
}

}  // namespace

Metrics measure(const Scored& scored) {
  if (scored.rows() == 0) return {};
  check_scored(scored);
  Metrics metrics = scored.task == Task::regression ? measure_regression(scored) : measure_classes(scored);
  metrics.rows = static_cast<std::int64_t>(scored.rows());
  const std::vector<Score> found = std::exchange(metrics.scores, {});
  for (const std::string& name : metric_names(scored.task)) {
    const auto score = std::ranges::find(found, name, &Score::name);
    if (score == found.end()) continue;
    metrics.scores.push_back(*score);
    if (!scored.intervals) metrics.scores.back().interval.reset();
  }
  return metrics;
}

void check_groups(std::span<const std::string> groups) {
  constexpr std::size_t kMaxGroups = 10'000;
  const std::size_t count = std::set<std::string_view>(groups.begin(), groups.end()).size();
  if (count > kMaxGroups) {
    refuse("the @by column has {} different values, more than the limit of {}; choose another", count,
           kMaxGroups);
  }
}

Evaluation evaluate(const Scored& scored, std::span<const std::string> groups) {
  check_groups(groups);
  std::map<std::string_view, std::vector<std::size_t>> members;
  for (std::size_t row = 0; row < groups.size(); ++row) members[groups[row]].push_back(row);
  Evaluation evaluation{measure(scored)};
  for (const auto& [value, rows] : members) {
    std::vector<float> logits;
    std::vector<float> targets;
    for (const std::size_t row : rows) {
      std::ranges::copy(scored.logits_of(row), std::back_inserter(logits));
      std::ranges::copy(scored.targets_of(row), std::back_inserter(targets));
    }
    Scored part = scored;
    part.logits = logits;
    part.targets = targets;
    evaluation.groups.push_back({std::string(value), measure(part)});
  }
  return evaluation;
}

std::vector<std::string> metric_names(Task task) {
  if (task == Task::regression) return {"loss", "pearson", "spearman", "mse", "mae"};
  std::vector<std::string> names{"loss",         "accuracy",          "f1",  "auc",      "precision",
                                 "recall",       "average_precision", "mcc", "micro_f1", "micro_precision",
                                 "micro_recall", "calibration_error"};
  if (task == Task::multi_label) std::erase(names, "mcc");
  return names;
}

bool higher_is_better(std::string_view name) {
  return name != "loss" && name != "mse" && name != "mae" && name != "calibration_error";
}

std::optional<std::string> only_predicted_label(const Metrics& metrics) {
  const auto occurs = [](const ClassMetrics& label) { return label.support > 0; };
  if (std::ranges::count_if(metrics.classes, occurs) < 2) return std::nullopt;
  for (std::size_t id = 0; id < metrics.confusion.size(); ++id) {
    std::int64_t predicted = 0;
    for (const std::vector<std::int64_t>& row : metrics.confusion) predicted += row[id];
    if (predicted == metrics.rows) return metrics.classes[id].label;
  }
  return std::nullopt;
}

}  // namespace tamis::metrics

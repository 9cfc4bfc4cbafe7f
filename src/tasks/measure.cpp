#include "tasks/measure.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "data/spelling.hpp"
#include "tasks/kind.hpp"

namespace tamis::tasks {
namespace {

void check_scored(const Scored& scored) {
  const bool one_logit = describe_task(scored.task).is_binary(scored.labels.size()) && scored.outputs() == 1;
  if (scored.logits.size() != scored.answers() * (one_logit ? 1 : scored.labels.size())) {
    fail("{} logits do not fit {} rows of {} labels", scored.logits.size(), scored.rows(),
         scored.labels.size());
  }
  const auto bad = std::ranges::find_if(scored.logits, [](float logit) { return !std::isfinite(logit); });
  if (bad == scored.logits.end()) return;
  fail(
      "the model's output for row {} is {}; its weights are damaged, or training diverged and needs a lower "
      "@lr",
      static_cast<std::size_t>(std::distance(scored.logits.begin(), bad)) / scored.outputs() + 1,
      std::isnan(*bad) ? "NaN" : "infinite");
}

}  // namespace

Prediction decide(Floats logits, const DecisionRule& rule) {
  Prediction prediction = kind_of(rule.task).decide(logits, rule);
  prediction.logits.assign(logits.begin(), logits.end());
  return prediction;
}

Scored Scored::subset(const RowList& chosen) const {
  Scored part = *this;
  part.logits = {};
  for (const std::size_t row : chosen) part.logits.append(logits_of(row));
  part.targets = targets.subset(chosen);
  return part;
}

metrics::Outcomes outcomes_of(const Scored& scored) {
  const Kind& kind = kind_of(scored.task);
  metrics::Outcomes outcomes{scored.labels, scored.targets, kind.facts.info.exclusive};
  outcomes.scores.reserve(scored.rows() * scored.labels.size());
  for (std::size_t row = 0; row < scored.rows(); ++row) {
    const Prediction prediction = kind.decide(scored.logits_of(row), scored.rule());
    outcomes.scores.append(prediction.scores);
    outcomes.truths.push_back(kind.true_labels(scored.targets_of(row)));
    outcomes.predictions.push_back(prediction.labels);
  }
  return outcomes;
}

Metrics measure(const Scored& scored) {
  if (scored.rows() == 0) return {};
  check_scored(scored);
  const Kind& kind = kind_of(scored.task);
  Metrics metrics = kind.measure(scored);
  metrics.rows = static_cast<std::int64_t>(scored.rows());
  const std::vector<Score> found = std::exchange(metrics.scores, {});
  for (const std::string_view name : data::split_at(kind.facts.metrics, " ")) {
    const auto score = std::ranges::find(found, name, &Score::name);
    if (score == found.end()) continue;
    metrics.scores.push_back(*score);
    if (!scored.intervals) metrics.scores.back().interval.reset();
  }
  return metrics;
}

void check_groups(const StoredStrings& groups) {
  constexpr std::size_t kMaxGroups = 10'000;
  std::set<std::string, std::less<>> values;
  for (const std::string_view value : groups) {
    if (!values.contains(value)) values.emplace(value);
    if (values.size() > kMaxGroups)
      refuse("the @by column has more different values than the limit of {}; choose another", kMaxGroups);
  }
}

Evaluation evaluate(const Scored& scored, const StoredStrings& groups) {
  constexpr std::size_t kMostConfusionCells = 32'000'000;
  constexpr std::size_t kMostClassFigures = 500'000;
  check_groups(groups);
  Evaluation evaluation{measure(scored)};
  std::map<std::string, std::vector<std::uint32_t>> members;
  for (std::uint32_t row = 0; row < groups.size(); ++row) members[std::string(groups[row])].push_back(row);
  const std::size_t figures = members.size() * scored.labels.size();
  for (auto& [value, rows] : members) {
    RowList chosen;
    for (const std::size_t row : std::exchange(rows, {})) chosen.push_back(row);
    Scored part = scored.subset(chosen);
    part.confusion = figures * scored.labels.size() <= kMostConfusionCells;
    part.absent_classes = figures <= kMostClassFigures;
    evaluation.groups.push_back({value, measure(part)});
  }
  return evaluation;
}

double fit_temperature(const Scored& scored) { return kind_of(scored.task).fit_temperature(scored); }
std::vector<float> fit_thresholds(const Scored& scored) {
  return kind_of(scored.task).fit_thresholds(scored);
}

double log_sum_exp(Floats logits) {
  const double top = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - top);
  return top + std::log(sum);
}

float Kind::doubt(Floats scores, Floats targets) const {
  float most = 0;
  for (std::size_t id = 0; id < scores.size(); ++id)
    most = std::max(most, std::abs(targets[id] - scores[id]));
  return most;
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

}  // namespace tamis::tasks

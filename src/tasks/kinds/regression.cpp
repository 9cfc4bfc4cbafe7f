// Values: logits as they are, and squared error. Scores are SciPy's, and the mean over several outputs.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "metrics/intervals.hpp"
#include "tasks/kind.hpp"
#include "tasks/labels.hpp"

namespace tamis::tasks {
namespace {

// Equal values share the mean of their ranks.
Stored<double> mean_ranks(const Stored<double>& values) {
  std::vector<double> sorted = values.to_vector();
  std::ranges::sort(sorted);
  Stored<double> ranks;
  for (const double value : values) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    ranks.push_back(static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2);
  }
  return ranks;
}

std::optional<double> correlation(const Stored<double>& xs, const Stored<double>& ys) {
  const auto is_constant = [](const Stored<double>& values) {
    return std::ranges::count(values, values[0]) == std::ssize(values);
  };
  if (is_constant(xs) || is_constant(ys)) return std::nullopt;
  const double x_mean = std::accumulate(xs.begin(), xs.end(), 0.0) / static_cast<double>(xs.size());
  const double y_mean = std::accumulate(ys.begin(), ys.end(), 0.0) / static_cast<double>(ys.size());
  double xy = 0;
  double xx = 0;
  double yy = 0;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    xy += (xs[i] - x_mean) * (ys[i] - y_mean);
    xx += (xs[i] - x_mean) * (xs[i] - x_mean);
    yy += (ys[i] - y_mean) * (ys[i] - y_mean);
  }
  return std::clamp(xy / std::sqrt(xx * yy), -1.0, 1.0);
}

std::optional<Score> correlation_score(const Scored& scored, bool of_ranks) {
  const std::size_t width = scored.labels.size();
  const double share = 1 / static_cast<double>(width);
  const double freedom = static_cast<double>(scored.rows()) - 3;
  Score score{of_ranks ? "spearman" : "pearson"};
  Interval ends;
  for (std::size_t output = 0; output < width; ++output) {
    Stored<double> xs;
    Stored<double> ys;
    for (std::size_t row = 0; row < scored.rows(); ++row) {
      xs.push_back(scored.logits_of(row)[output]);
      ys.push_back(scored.targets_of(row)[output]);
    }
    const std::optional<double> r =
        of_ranks ? correlation(mean_ranks(xs), mean_ranks(ys)) : correlation(xs, ys);
    if (!r) return std::nullopt;
    score.value += share * *r;
    if (freedom <= 0) continue;
    // Bonett and Wright's variance for ranks.
    const Interval interval = metrics::fisher_interval(*r, (of_ranks ? 1 + *r * *r / 2 : 1) / freedom);
    ends = {ends.low + share * interval.low, ends.high + share * interval.high};
    score.interval = ends;
  }
  return score;
}

class Regression : public Kind {
 public:
  using Kind::Kind;

  bool suits(const data::Dataset& /*dataset*/, data::LabelKind cells) const override {
    return cells == data::LabelKind::values;
  }

  FoundLabels find_labels(const data::Dataset& dataset, std::optional<data::LabelKind> /*cells*/,
                          const data::LabelOptions& options) const override {
    const std::vector<std::string> names = find_names(dataset, data::LabelKind::values, options).names;
    return {names, worded("the task is regression on {}@[; @task chooses another@]", quoted_list(names))};
  }

  void read_targets(TargetSheet& sheet) const override { sheet.read_columns(/*shares=*/false); }

  double loss(Floats logits, const Wanted& wanted, std::span<float> gradient) const override {
    double total = 0;
    for (std::size_t id = 0; id < logits.size(); ++id) {
      const double off = double{logits[id]} - wanted.targets[id];
      gradient[id] = static_cast<float>(2 * off);
      total += off * off;
    }
    return total;
  }

  Prediction decide(Floats logits, const DecisionRule& /*rule*/) const override {
    return {.scores = {logits.begin(), logits.end()}};
  }

  std::vector<OutputColumn> columns(const ModelInfo& model, ColumnChoice /*choice*/) const override {
    return column_for_each_label(model, "", score_column);
  }

  Metrics measure(const Scored& scored) const override {
    const std::size_t width = scored.labels.size();
    auto squared = Stored<double>::zeros(scored.rows());
    auto absolute = Stored<double>::zeros(scored.rows());
    for (std::size_t row = 0; row < scored.rows(); ++row) {
      for (std::size_t output = 0; output < width; ++output) {
        const double off = double{scored.logits_of(row)[output]} - scored.targets_of(row)[output];
        squared.edit(row) += off * off / static_cast<double>(width);
        absolute.edit(row) += std::abs(off) / static_cast<double>(width);
      }
    }
    Metrics found{.scores = {metrics::mean_score("loss", squared), metrics::mean_score("mse", squared),
                             metrics::mean_score("mae", absolute)}};
    for (const bool of_ranks : {false, true}) {
      if (const auto score = correlation_score(scored, of_ranks)) found.scores.push_back(*score);
    }
    return found;
  }

  float error(const metrics::Outcomes& outcomes, std::size_t row, std::size_t label) const override {
    return std::abs(outcomes.score(row, label) - outcomes.target(row, label));
  }
};

}  // namespace

const Kind& regression() {
  static constexpr Regression kKind({.task = Task::regression,
                                     .info = {.name = "regression"},
                                     .problem_type = "regression",
                                     .metrics = "loss pearson spearman mse mae",
                                     .headlines = "pearson spearman mae mse",
                                     .usual_metric = "pearson",
                                     .budget_metric = "pearson",
                                     .probe_freedom = 5});
  return kKind;
}

}  // namespace tamis::tasks

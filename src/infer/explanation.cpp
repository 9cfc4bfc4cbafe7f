// Integrated gradients: which tokens moved a score away from that of an empty baseline.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "backend/transfer.hpp"
#include "base/errors.hpp"
#include "infer/inspect.hpp"
#include "infer/words.hpp"

namespace tamis::infer {
namespace {

// A base-size model keeps about 0.35 GB for the backward pass of each thousand tokens.
constexpr Index kPathTokens = 4096;
constexpr int kFirstSteps = 32;
constexpr int kMostAutomaticSteps = 512;

// On the line from the baseline (0) to the text (1).
struct PathPoint {
  double place = 0;
  double weight = 0;
};

// Gauss-Legendre quadrature: the roots of the Legendre polynomial, by Newton's method.
std::vector<PathPoint> path_points(int count) {
  std::vector<PathPoint> points;
  for (int i = 0; i < count; ++i) {
    double x = std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5));
    double slope = 0;
    for (int iteration = 0; iteration < 6; ++iteration) {
      double value = 1;
      double below = 0;
      for (int n = 1; n <= count; ++n)
        below = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * below) / n);
      slope = count * (x * value - below) / (x * x - 1);
      x -= value / slope;
    }
    points.push_back({(1 - x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return points;
}

// What is explained, as a function of a row's logits.
struct Target {
  const OpenedModel& model;
  std::size_t label;
  bool raw;  // the logit itself

  double temperature() const { return model.source.settings.temperature; }
  // Two classes with one logit, which speaks for the second.
  bool shares_logit() const { return model.network.outputs() < std::ssize(model.source.settings.labels); }
  std::size_t output() const { return shares_logit() ? 0 : label; }
  float sign() const { return shares_logit() && label == 0 ? -1 : 1; }

  float value(std::span<const float> logits) const {
    return raw ? sign() * logits[output()] : model.decide(logits, temperature()).scores[label];
  }

  std::vector<double> slopes(std::span<const float> logits) const {
    std::vector<double> slopes(logits.size());
    slopes[output()] = sign();
    if (raw) return slopes;
    const std::vector<float> scores = model.decide(logits, temperature()).scores;
    const double own = scores[label] / temperature();
    if (describe_task(model.source.settings.task).exclusive && logits.size() > 1) {
      for (std::size_t id = 0; id < slopes.size(); ++id) slopes[id] = own * (slopes[id] - scores[id]);
    } else {
      slopes[output()] *= own * (1 - scores[label]);
    }
    return slopes;
  }
};

// One row, and the network's passes over points between it and its baseline.
class Path {
 public:
  Path(const OpenedModel& model, Tape& tape, std::span<const Encoding> windows)
      : model_(model), tape_(tape), row_(windows, model.source), tokens_(row_.tokens(0)) {
    for (const Encoding& window : windows) {
      for (std::size_t i = 0; i < window.ids.size(); ++i) {
        const bool special = window.offsets[i].text == Offset::kSpecial;
        baseline_.push_back(special ? window.ids[i] : model.source.config.padding_id);
      }
    }
  }

  // The text's, then the baseline's.
  std::pair<std::vector<float>, std::vector<float>> end_logits() {
    tape_.begin(/*training=*/false);
    const Tensor ends = forward(std::array{PathPoint{1}, PathPoint{0}}, {});
    const Fetched logits(tape_.backend(), ends.value);
    return {row_logits(logits, 0), row_logits(logits, 1)};
  }

  // One attribution a token.
  std::vector<double> integrate(const Target& target, int steps, Observer* observer) {
    const std::vector<PathPoint> points = path_points(steps);
    const Index batches = ceil_div(steps, std::max<Index>(1, kPathTokens / tokens_));
    std::vector<double> sums(tokens_);
    for (Index batch = 0; batch < batches; ++batch) {
      if (observer != nullptr && observer->stop_requested()) throw Interrupted("interrupted");
      const std::span some(points.begin() + steps * batch / batches,
                           points.begin() + steps * (batch + 1) / batches);
      tape_.begin_explaining();
      const Tensor logits = forward(some, sums);
      tape_.backward(logits, logit_gradient(target, logits, some), /*accumulate=*/false);
    }
    return sums;
  }

 private:
  Tensor forward(std::span<const PathPoint> points, std::span<double> sums) {
    batch_.clear();
    tape_.path_points = std::ssize(points);
    for (std::size_t i = 0; i < points.size(); ++i) row_.add_to(batch_, 0);
    tape_.word_vectors = [&](const Parameter& vocabulary) {
      const Matrix& table = vocabulary.value;
      if (vocabulary.fetch_rows) {
        vocabulary.fetch_rows(row_.ids().view(0, tokens_));
        vocabulary.fetch_rows(baseline_);
      }
      Tensor words{tape_.arena().allocate(DType::f32, tokens_ * std::ssize(points), table.cols)};
      for (Index i = 0; i < std::ssize(points); ++i)
        mix(table, points[i].place, 1 - points[i].place, words.value.row_range(i * tokens_, tokens_));
      if (tape_.recording())
        tape_.record(words, [this, table, sums](const Buffer& gradient) { project(table, gradient, sums); });
      return words;
    };
    return model_.network.logits(tape_, batch_);
  }

  void mix(const Matrix& table, double of_text, double of_baseline, const Matrix& output) const {
    tape_.backend().gather({table, row_.ids().view(0, tokens_), static_cast<float>(of_text), output});
    tape_.backend().gather({table, baseline_, static_cast<float>(of_baseline), output, /*accumulate=*/true});
  }

  // Adds each token's gradients along its own way from the baseline.
  void project(const Matrix& table, const Matrix& gradient, std::span<double> sums) const {
    const Buffer way = tape_.arena().allocate(DType::f32, tokens_, table.cols);
    mix(table, 1, -1, way);
    const Fetched ways(tape_.backend(), way);
    const Fetched slopes(tape_.backend(), gradient);
    for (Index row = 0; row < gradient.rows; ++row) {
      const float* own = ways.floats(row % tokens_);
      sums[row % tokens_] += std::transform_reduce(own, own + way.cols, slopes.floats(row), 0.0);
    }
  }

  std::vector<float> row_logits(const Matrix& logits, Index point) const {
    std::vector<float> pooled(logits.cols);
    pool_windows(logits.row_range(point * row_.windows(0), row_.windows(0)), pooled);
    model_.require_finite(pooled);
    return pooled;
  }

  Buffer logit_gradient(const Target& target, const Tensor& logits, std::span<const PathPoint> points) const {
    const Index windows = row_.windows(0);
    Buffer gradient = tape_.like(logits.value);
    const Fetched all_logits(tape_.backend(), logits.value);
    fill_from_host(tape_.backend(), gradient, [&](const Matrix& slopes) {
      for (Index row = 0; row < gradient.rows; ++row) {
        const double share = points[row / windows].weight / static_cast<double>(windows);
        std::ranges::transform(target.slopes(row_logits(all_logits, row / windows)), slopes.floats(row),
                               [&](double slope) { return static_cast<float>(share * slope); });
      }
    });
    return gradient;
  }

  const OpenedModel& model_;
  Tape& tape_;
  TokenRows row_;
  Index tokens_;
  std::vector<std::int32_t> baseline_;
  PackedBatch batch_;
};

std::size_t label_to_explain(const OpenedModel& model, const std::string& asked,
                             std::span<const float> logits) {
  const std::vector<std::string>& labels = model.source.settings.labels;
  if (!asked.empty()) return std::ranges::find(labels, asked) - labels.begin();
  const std::vector<float> scores = model.decide(logits, model.source.settings.temperature).scores;
  return std::ranges::max_element(scores) - scores.begin();
}

}  // namespace

void check_explain_options(const OpenedModel& model, const ExplainOptions& options) {
  const std::vector<std::string>& labels = model.source.settings.labels;
  if (!options.label.empty() && std::ranges::find(labels, options.label) == labels.end())
    refuse("the model has no label {} to explain; it has {}", in_quotes(options.label), quoted_list(labels));
  if (options.steps < 0 || options.steps > ExplainOptions::kMostSteps)
    refuse("@steps is {}, and must be from 1 to {}", options.steps, ExplainOptions::kMostSteps);
}

Explanation explain(const OpenedModel& model, Tape& tape, const Text& text, const ExplainOptions& options) {
  if (text.tokens)
    refuse("{}: token ids have no words to explain; name a column of text with @text", text.tokens->origin);
  const std::vector<Encoding> windows = model.source.tokenizer.fit(text, model.fit);
  Path path(model, tape, windows);
  const auto [logits, baseline_logits] = path.end_logits();
  const Target target{model, label_to_explain(model, options.label, logits),
                      options.logits || !describe_task(model.source.settings.task).probabilities};
  Explanation result{.text = text,
                     .label = model.source.settings.labels[target.label],
                     .score = target.value(logits),
                     .baseline_score = target.value(baseline_logits),
                     .steps = options.steps > 0 ? options.steps : kFirstSteps,
                     .logits = options.logits,
                     .truncated = windows.front().truncated};
  for (;; result.steps *= 2) {
    const std::vector<double> sums = path.integrate(target, result.steps, options.observer);
    result.token_attributions.assign(sums.begin(), sums.end());
    model.require_finite(result.token_attributions);
    result.gap =
        static_cast<float>(std::reduce(sums.begin(), sums.end()) - (result.score - result.baseline_score));
    if (options.steps > 0 || result.steps >= kMostAutomaticSteps || !result.gap_is_large()) break;
  }
  for (const Encoding& window : windows)
    std::ranges::move(spell_tokens(window, model.source.tokenizer), std::back_inserter(result.tokens));
  result.words = sum_by_word(text, result.tokens, result.token_attributions);
  return result;
}

}  // namespace tamis::infer

#include "infer/cascade.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace tamis::infer {
namespace {

constexpr double kUnanswered = -1;

// How far the logits, over the temperature, are from giving another answer: the lead of the best class, or of
// several labels the least distance from a threshold.
double margin_of(std::span<const float> logits, const model::Settings& settings) {
  if (describe_task(settings.task).exclusive) {
    if (logits.size() == 1) return std::abs(logits[0]) / settings.temperature;
    double best = -HUGE_VAL;
    double second = -HUGE_VAL;
    for (const double logit : logits) {
      second = std::max(second, std::min(best, logit));
      best = std::max(best, logit);
    }
    return (best - second) / settings.temperature;
  }
  double least = HUGE_VAL;
  for (std::size_t id = 0; id < logits.size(); ++id) {
    const double threshold =
        settings.thresholds.empty() ? 0.5 : std::clamp<double>(settings.thresholds[id], 1e-9, 1 - 1e-9);
    least =
        std::min(least, std::abs(logits[id] / settings.temperature - std::log(threshold / (1 - threshold))));
  }
  return least;
}

// Of two classes, one head may have a logit for each and the other one for their difference.
void copy_logits(std::span<const float> from, std::span<float> to) {
  if (from.size() == to.size()) {
    std::ranges::copy(from, to.begin());
  } else if (to.size() == 1) {
    to[0] = from[1] - from[0];
  } else {
    to[0] = -from[0] / 2;
    to[1] = from[0] / 2;
  }
}

}  // namespace

Cascade::Cascade(model::CascadeConfig config, const LoadOptions& options)
    : config_(std::move(config)),
      small_(config_.info.small.string(), options),
      large_(config_.info.large.string(), options) {
  const model::Settings& first = small_.source.settings;
  const model::Settings& second = large_.source.settings;
  if (first.abstention || second.abstention)
    refuse("{}: one of its models abstains, and a cascade cannot", config_.info.large.parent_path().string());
  if (!first.head || !second.head || first.task != second.task || first.labels != second.labels ||
      !describe_task(second.task).probabilities) {
    refuse("{}: is damaged: its two models are not classifiers with the same labels",
           config_.info.large.parent_path().string());
  }
}

Cascade::Attempt Cascade::attempt(Tape& tape, const data::Texts& texts, ThreadPool& pool,
                                  Observer* observer) const {
  RowList readable;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    if (config_.same_tokenizer || !texts[row].tokens) readable.push_back(row);
  }
  const TokenRows rows = small_.tokenize(texts.subset(readable), pool);
  const Stored<float> logits = small_.logits(tape, rows, observer);

  const auto given = static_cast<std::size_t>(small_.network.outputs());
  const auto outputs = static_cast<std::size_t>(large_.network.outputs());
  Attempt attempt{Stored<float>::zeros(texts.size() * outputs), {}, std::vector<bool>(texts.size())};
  while (attempt.margins.size() < texts.size()) attempt.margins.push_back(kUnanswered);
  for (std::size_t i = 0; i < readable.size(); ++i) {
    const std::size_t row = readable[i];
    // The cascade cuts no text that its large model reads whole.
    if (rows.truncated(i) && !large_.source.tokenizer.fit(texts[row], large_.fit).front().truncated) continue;
    const std::span<float> own = attempt.logits.edit(row * outputs, outputs);
    copy_logits(logits.view(i * given, given), own);
    attempt.margins.edit(row) = margin_of(own, large_.source.settings);
    attempt.truncated[row] = rows.truncated(i);
  }
  return attempt;
}

Outputs Cascade::answer(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const {
  Attempt first = attempt(tape, texts, pool, observer);
  Outputs answers{std::move(first.logits), std::move(first.truncated)};
  RowList unsure;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    answers.handed_on.push_back(hands_on(first.margins[row]));
    if (answers.handed_on.back()) unsure.push_back(row);
  }
  const TokenRows rows = large_.tokenize(texts.subset(unsure), pool);
  const Stored<float> logits = large_.logits(tape, rows, observer);
  const auto outputs = static_cast<std::size_t>(large_.network.outputs());
  for (std::size_t row = 0, next = 0; row < texts.size(); ++row) {
    if (!answers.handed_on[row]) continue;
    std::ranges::copy(logits.view(next * outputs, outputs),
                      answers.logits.edit(row * outputs, outputs).begin());
    answers.truncated[row] = rows.truncated(next++);
  }
  return answers;
}

}  // namespace tamis::infer

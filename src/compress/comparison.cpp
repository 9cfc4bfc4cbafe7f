#include "compress/comparison.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace tamis::compress {

Answers answer(const infer::OpenedModel& model, const data::Dataset& rows, const Bench& bench) {
  const model::Settings& settings = model.source.settings;
  const auto start = std::chrono::steady_clock::now();
  const infer::LabelledRows labelled = model.labelled(rows, bench.pool, nullptr);
  const Stored<float> logits = model.logits(bench.tape, labelled.tokens, &bench.observer);
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  return {{infer::evaluate_logits(logits, labelled, settings, nullptr), spent.count()},
          {.logits = logits, .truncated = labelled.tokens.truncation(), .words = labelled.tokens.words()},
          settings};
}

Comparison compare(const Answers& original, const Answers& compressed) {
  Comparison comparison{original.card, compressed.card};
  double agreeing = 0;
  for (std::size_t row = 0; row < original.outputs.size(); ++row) {
    const Prediction before = original.prediction(row);
    const Prediction after = compressed.prediction(row);
    agreeing += before.labels == after.labels ? 1 : 0;
    for (std::size_t label = 0; label < before.scores.size(); ++label) {
      comparison.largest_change =
          std::max<double>(comparison.largest_change, std::abs(before.scores[label] - after.scores[label]));
    }
  }
  if (!original.card.evaluation.metrics.classes.empty())
    comparison.agreement = agreeing / static_cast<double>(original.outputs.size());
  return comparison;
}

}  // namespace tamis::compress

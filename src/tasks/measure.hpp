// From a model's logits to answers, and to scores against the true labels, for any task.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/curves.hpp"
#include "tamis/model.hpp"

namespace tamis::tasks {

using Floats = std::span<const float>;

struct DecisionRule {
  Task task{};
  double temperature = 1;  // divides the logits of probabilities
  Floats thresholds;       // a label is chosen when its score is above its own. Empty: 0.5 for all
  // For a tagger.
  std::span<const std::string> labels;
  bool viterbi = false;  // see TagSet::decode
  std::span<const Word> words;
  std::string_view text;  // without it, there are no entities
};

// Fills `labels`, `scores` and the raw `logits`.
Prediction decide(Floats logits, const DecisionRule& rule);

// `labels` and `thresholds` are views of the caller's.
struct Scored {
  Task task{};
  std::span<const std::string> labels;
  Stored<float> logits;   // [rows or words, outputs]; outputs is labels.size(), or 1 for two classes
  data::Targets targets;  // as the task read them
  double temperature = 1;
  Floats thresholds;  // as in DecisionRule
  bool intervals = true;
  std::uint64_t seed = 0;  // of the intervals' resampling
  bool confusion = true;
  bool absent_classes = true;  // Metrics::classes has also those that no row has or was given
  bool viterbi = false;

  std::size_t rows() const { return targets.rows; }
  std::size_t answers() const { return targets.start(rows()); }
  std::size_t outputs() const { return answers() == 0 ? 0 : logits.size() / answers(); }
  Floats logits_of(std::size_t row) const {
    const std::size_t first = targets.start(row);
    const std::size_t width = outputs();
    return logits.view(first * width, (targets.start(row + 1) - first) * width);
  }
  Floats targets_of(std::size_t row) const { return targets.row(row); }
  Scored subset(const RowList& chosen) const;
  DecisionRule rule() const { return {task, temperature, thresholds}; }
};

metrics::Outcomes outcomes_of(const Scored& scored);

// Throws Error if a logit is NaN or infinite.
Metrics measure(const Scored& scored);

// `groups` has one value for each row, or is empty. Where many groups meet many labels, a group has no
// confusion matrix, and of the classes only those that it has or was given.
// The caller fills Evaluation::truncated_rows.
Evaluation evaluate(const Scored& scored, const StoredStrings& groups = {});

// Refuses more groups than evaluate() takes, for callers that would find out only after long work.
void check_groups(const StoredStrings& groups);

// The temperature with the least loss, whatever `scored.temperature` is. It is 1 where scores are not
// probabilities, and where every row is right, since the loss then falls for ever as the temperature does.
double fit_temperature(const Scored& scored);
// One for each label, at `scored.temperature`. Empty if the task has none.
std::vector<float> fit_thresholds(const Scored& scored);

// The label that a single-label model gave to every row, if the rows had more than one true label.
std::optional<std::string> only_predicted_label(const Metrics& metrics);

}  // namespace tamis::tasks

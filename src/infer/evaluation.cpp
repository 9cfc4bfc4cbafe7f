#include "infer/evaluation.hpp"

#include <algorithm>
#include "base/notes.hpp"
#include "data/spelling.hpp"
#include "model/standard_head.hpp"
#include "tasks/alignment.hpp"

namespace tamis::infer {

LabelledRows tokenize_labelled(const data::Dataset& rows, data::Targets targets, const model::Source& source,
                               const text::Fit& fit, ThreadPool& pool, Observer* observer) {
  tasks::check_groups(rows.by);
  TokenRows tokens(rows.texts, source, fit, pool);
  tasks::align_targets(targets, tokens.words(), rows, observer);
  return {std::move(tokens), std::move(targets), rows.by};
}

data::LabelSet label_set(const model::Settings& settings) {
  data::LabelSet labels = data::model_labels(settings.task, settings.labels);
  labels.separator = settings.label_separator;
  return labels;
}

model::Settings scored_as(const data::Dataset& rows, model::Settings settings) {
  if (!settings.bare_score || describe_task(settings.task).probabilities) return settings;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::optional<double> value = data::parse_number(rows.label_cell(row));
    if (value && *value != 0 && *value != 1) return settings;
  }
  settings.task = model::task_with(/*probabilities=*/true, /*exclusive=*/false);
  return settings;
}

data::Dataset read_labelled_file(const fs::path& file, const TableOptions& table,
                                 const model::Settings& settings, Observer* observer, Index limit,
                                 bool every_row) {
  return data::read_dataset({&file, 1}, {.table = table,
                                         .preferred_text = settings.text_columns,
                                         .preferred_label = settings.label_columns,
                                         .limit = limit,
                                         .observer = observer,
                                         .every_row = every_row,
                                         .tagged = settings.is_tagger()});
}

tasks::Scored scored_view(const Stored<float>& logits, const LabelledRows& rows,
                          const model::Settings& settings) {
  return {.task = settings.task,
          .labels = settings.labels,
          .logits = logits,
          .targets = rows.targets,
          .temperature = settings.temperature,
          .thresholds = settings.thresholds,
          .viterbi = settings.viterbi};
}

Evaluation evaluate_logits(const Stored<float>& logits, const LabelledRows& rows,
                           const model::Settings& settings, Observer* observer) {
  Evaluation evaluation = tasks::evaluate(scored_view(logits, rows, settings), rows.groups);
  evaluation.truncated_rows = rows.tokens.truncated_rows();
  const auto occurs = [](const ClassMetrics& type) { return type.support > 0; };
  if (settings.is_tagger() && evaluation.metrics.find("recall") == 0 &&
      std::ranges::any_of(evaluation.metrics.classes, occurs))
    warn(observer, "the model finds none of the entities; it may need more steps, or another @lr");
  const auto only = tasks::only_predicted_label(evaluation.metrics);
  if (only) {
    warn(observer,
         "the model predicts only one class, {}, for all {} rows; it may need more steps, a lower @lr or "
         "@class_weights",
         in_quotes(*only), evaluation.metrics.rows);
  }
  return evaluation;
}

Evaluation evaluate_outputs(const Outputs& outputs, const LabelledRows& rows, const model::Settings& settings,
                            Observer* observer) {
  const auto count = [](const std::vector<bool>& flags) {
    return std::count(flags.begin(), flags.end(), true);
  };
  Evaluation evaluation = evaluate_logits(outputs.logits, rows, settings, observer);
  evaluation.truncated_rows = count(outputs.truncated);
  if (!outputs.handed_on.empty()) evaluation.handed_on_rows = count(outputs.handed_on);
  return evaluation;
}

}  // namespace tamis::infer

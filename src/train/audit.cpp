// Doubts each row's label by the prediction of a model that was trained on the other folds.
#include <algorithm>
#include <numeric>

#include "base/notes.hpp"
#include "data/split.hpp"
#include "tasks/kind.hpp"
#include "train/run.hpp"
#include "train/trainer.hpp"

namespace tamis::training {
namespace {

constexpr int kMostFolds = 20;

// Of each row, by a model that was trained on the other folds.
std::vector<float> out_of_fold_logits(Job& job, const infer::LabelledRows& all,
                                      std::span<const std::vector<std::size_t>> folds, Backend& backend) {
  const Index outputs = job.settings.outputs();
  std::vector<float> logits(all.tokens.size() * outputs);
  const OutputFolder nowhere;
  Fold fold{.count = std::ssize(folds)};
  for (const std::vector<std::size_t>& held_out : folds) {
    std::vector<std::size_t> others;
    for (std::size_t row = 0; row < all.tokens.size(); ++row) {
      if (!std::ranges::binary_search(held_out, row)) others.push_back(row);
    }
    job.train = {all.tokens.subset(others), all.targets.subset(others)};
    job.plan = make_plan(job.options, job.base.config, job.settings.task, std::ssize(others));
    Trainer trainer(job, backend, nowhere, {}, fold);
    note(&job.observer, "fold {} of {}: training on {}: {}", fold.number, fold.count,
         counted(others.size(), "row"), job.plan.summary());
    fold.steps_before += trainer.run().step;
    ++fold.number;
    const std::vector<float> own = trainer.finite_logits(all.tokens.subset(held_out), "the logits");
    for (std::size_t i = 0; i < held_out.size(); ++i)
      std::copy_n(&own[i * outputs], outputs, &logits[held_out[i] * outputs]);
  }
  return logits;
}

AuditResult judge_rows(data::Dataset rows, const infer::LabelledRows& all, const tasks::Scored& scored) {
  AuditResult result{.task = scored.task,
                     .labels = {scored.labels.begin(), scored.labels.end()},
                     .ranking = std::vector<std::size_t>(rows.size()),
                     .conflicts = data::conflicting_duplicates(rows.texts, all.targets)};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto cells = std::span(&rows.label_cell(row), rows.label_columns.size());
    AuditedRow& judged = result.rows.emplace_back(
        AuditedRow{.file = rows.files[rows.places[row].file],
                   .line = rows.places[row].line,
                   .text = std::move(rows.texts[row]),
                   .label_cells = {cells.begin(), cells.end()},
                   .prediction = tasks::decide(scored.logits_of(row), scored.rule())});
    judged.prediction.truncated = all.tokens.truncated(row);
    judged.doubt = tasks::kind_of(scored.task).doubt(judged.prediction.scores, scored.targets_of(row));
  }
  std::iota(result.ranking.begin(), result.ranking.end(), 0);
  std::ranges::stable_sort(result.ranking, std::greater(),
                           [&](std::size_t row) { return result.rows[row].doubt; });
  return result;
}

}  // namespace

AuditResult run_audit(const AuditOptions& options, Backend& backend, ThreadPool& pool) {
  TrainOptions asked = options.training;
  asked.eval_before = false;
  asked.save_every = 0;
  if (!asked.classes.empty()) refuse("an audit needs rows with labels; leave out @classes");
  Observer silent;
  Observer& observer = asked.observer != nullptr ? *asked.observer : silent;
  check_options(asked);
  if (asked.model.empty()) refuse("there is no model to start from; give one with @model");
  if (options.folds < 2 || options.folds > kMostFolds)
    refuse("@folds is {}, and must be from 2 to {}", options.folds, kMostFolds);

  data::Dataset rows = data::read_dataset(
      asked.data, {.table = asked.table, .limit = asked.limit, .group = asked.group, .observer = &observer});
  const data::LabelSet labels = labels_in(rows, asked, observer);
  data::Targets targets = tasks::encode_labels(rows, labels, &observer);
  const auto folds = data::fold_rows(rows, targets, options.folds, asked.seed);

  Job job{asked, observer, model::open_source(asked.model, asked.revision, &observer)};
  job.base.require_float("trained");
  if (job.base.settings.head)
    warn(&observer,
         "@model is a classifier already; if it learned from these rows, it will hide their faults");
  job.fit = job.base.fit(asked.max_length, asked.long_text, asked.max_windows);
  job.settings = {.task = labels.task, .labels = labels.names};
  job.complete_settings();
  if (!asked.class_weights.empty())
    job.class_weights = tasks::class_weights(asked.class_weights, labels, targets);
  const infer::LabelledRows all = infer::tokenize_labelled(rows, std::move(targets), job.base, job.fit, pool);

  const std::vector<float> logits = out_of_fold_logits(job, all, folds, backend);
  job.settings.temperature = tasks::fit_temperature(infer::scored_view(logits, all, job.settings));
  AuditResult result = judge_rows(std::move(rows), all, infer::scored_view(logits, all, job.settings));
  result.evaluation = infer::evaluate_logits(logits, all, job.settings, &observer);
  return result;
}

}  // namespace tamis::training

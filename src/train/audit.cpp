// Doubts each row's label by the prediction of a model that was trained on the other folds.
#include <algorithm>
#include <numeric>

#include <utility>
#include "base/notes.hpp"
#include "data/split.hpp"
#include "tasks/kind.hpp"
#include "train/run.hpp"
#include "train/trainer.hpp"
#include "vectors/vectors.hpp"

namespace tamis::training {
namespace {

constexpr int kMostFolds = 20;

// Of each row, by a model that was trained on the other folds.
Stored<float> out_of_fold_logits(Job& job, const infer::LabelledRows& all,
                                 std::span<const std::vector<std::size_t>> folds, Backend& backend) {
  const Index outputs = job.settings.outputs();
  auto logits = Stored<float>::zeros(all.tokens.size() * outputs);
  const OutputFolder nowhere;
  Fold fold{.count = std::ssize(folds)};
  for (const std::vector<std::size_t>& held_out : folds) {
    const RowList others = data::other_rows(all.tokens.size(), held_out);
    job.train = {all.tokens.subset(others), all.targets.subset(others)};
    job.plan = make_plan(job.options, job.base.config, job.settings.task, std::ssize(others));
    Trainer trainer(job, backend, nowhere, {}, fold);
    note(&job.observer, "fold {} of {}: training on {}: {}", fold.number, fold.count,
         counted(others.size(), "row"), job.plan.summary());
    fold.steps_before += trainer.run().step;
    ++fold.number;
    const Stored<float> own = trainer.finite_logits(all.tokens.subset(held_out), "the logits");
    for (std::size_t i = 0; i < held_out.size(); ++i)
      std::ranges::copy(own.view(i * outputs, outputs), logits.edit(held_out[i] * outputs, outputs).begin());
  }
  return logits;
}

// What it takes to tell of any row, for as long as the result lives.
struct Findings {
  data::Dataset rows;
  infer::Outputs outputs;
  model::Settings settings;
  Stored<float> doubts;

  AuditedRow operator()(std::size_t row) const {
    if (row >= rows.size()) refuse("there is no row {} among the {} that were audited", row, rows.size());
    const data::RowPlace place = rows.places[row];
    AuditedRow judged{
        rows.files[place.file], place.line, rows.texts[row], {}, outputs.prediction(row, settings)};
    for (std::size_t column = 0; column < rows.label_columns.size(); ++column)
      judged.label_cells.push_back(
          rows.label_cells.copy<std::string>(row * rows.label_columns.size() + column));
    judged.doubt = doubts[row];
    return judged;
  }
};

std::vector<float> doubts_of(const tasks::Scored& scored) {
  std::vector<float> doubts(scored.rows());
  for (std::size_t row = 0; row < doubts.size(); ++row) {
    doubts[row] =
        tasks::kind_of(scored.task)
            .doubt(tasks::decide(scored.logits_of(row), scored.rule()).scores, scored.targets_of(row));
  }
  return doubts;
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
      asked.data, {.table = asked.table,
                   .limit = asked.limit,
                   .group = asked.group,
                   .observer = &observer,
                   .tagged = asked.task ? std::optional(describe_task(*asked.task).per_word) : std::nullopt});
  if (rows.is_tagged())
    refuse(
        "`audit` is for labels of whole texts; for a tagger's rows, the report of `eval` shows where it "
        "disagrees");
  const data::LabelSet labels = labels_in(rows, asked, observer);
  data::Targets targets = tasks::encode_labels(rows, labels, &observer);
  auto folds = data::fold_rows(rows, targets, options.folds, asked.seed);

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

  const Stored<float> logits = out_of_fold_logits(job, all, std::exchange(folds, {}), backend);
  job.settings.temperature = tasks::fit_temperature(infer::scored_view(logits, all, job.settings));
  AuditResult result{.task = labels.task,
                     .labels = labels.names,
                     .evaluation = infer::evaluate_logits(logits, all, job.settings, &observer)};
  result.conflicts = data::conflicting_duplicates(rows.texts, all.targets);
  const std::vector<float> doubts = doubts_of(infer::scored_view(logits, all, job.settings));
  result.ranking = first_rows(doubts.size());
  std::ranges::sort(result.ranking, {}, [&](std::size_t row) { return std::pair(-doubts[row], row); });
  const Findings findings{std::move(rows), {logits, all.tokens.truncation()}, job.settings, doubts};
  result.row = findings;
  for (std::size_t row = 0; options.keep_rows && row < result.ranking.size(); ++row)
    result.rows.push_back(findings(row));
  return result;
}

}  // namespace tamis::training

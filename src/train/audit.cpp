#include "train/audit.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "base/notes.hpp"
#include "data/split.hpp"
#include "infer/scoring.hpp"
#include "tasks/kind.hpp"
#include "train/learner.hpp"

namespace tamis::training {
namespace {

constexpr int kMostFolds = 20;

// Trains one fold's model after another, and reports their steps as one run.
class FoldTrainer {
 public:
  FoldTrainer(Job& job, const infer::LabelledRows& all, Backend& backend, Index folds)
      : job_(job), all_(all), backend_(backend), folds_(folds) {}

  std::vector<float> logits_of(std::span<const std::size_t> held_out) {
    std::vector<std::size_t> others;
    for (std::size_t row = 0; row < all_.tokens.size(); ++row) {
      if (!std::ranges::binary_search(held_out, row)) others.push_back(row);
    }
    job_.train = {all_.tokens.subset(others), all_.targets.subset(others)};
    job_.plan = make_plan(job_.options, job_.base.config, job_.settings.task, std::ssize(others));
    Learner learner(job_, backend_);
    note(&job_.observer, "fold {} of {}: training on {}: {}", ++fold_, folds_, counted(others.size(), "row"),
         job_.plan.summary());
    float typical_size = 0;
    for (Index step = 0; step < job_.plan.steps; ++step) {
      if (job_.observer.stop_requested()) throw Interrupted("interrupted");
      report(step, learner.step(step, job_.options.fast ? &typical_size : nullptr));
    }
    std::vector<float> logits = learner.logits(all_.tokens.subset(held_out));
    if (!infer::all_finite(logits)) diverged();
    return logits;
  }

 private:
  void report(Index step, const GradientComputer::Result& result) {
    if (std::isnan(result.loss)) diverged();
    const Plan& plan = job_.plan;
    tokens_ += result.tokens;
    progress_.steps = ++progress_.step + (folds_ - fold_ + 1) * plan.steps - (step + 1);
    progress_.epoch = plan.epoch_at(step + 1);
    progress_.loss += (result.loss - progress_.loss) / static_cast<double>(std::min<Index>(step + 1, 50));
    progress_.learning_rate = plan.rate_after(step);
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    progress_.tokens_per_second = static_cast<double>(tokens_) / seconds;
    progress_.seconds_left =
        seconds * static_cast<double>(progress_.steps - progress_.step) / static_cast<double>(progress_.step);
    job_.observer.on_step(progress_);
  }

  [[noreturn]] void diverged() const { fail("training diverged in fold {}; try a lower @lr", fold_); }

  Job& job_;
  const infer::LabelledRows& all_;
  Backend& backend_;
  Index folds_;
  Index fold_ = 0;
  Index tokens_ = 0;
  TrainProgress progress_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

std::vector<float> out_of_fold_logits(Job& job, const infer::LabelledRows& all,
                                      std::span<const std::vector<std::size_t>> folds, Backend& backend) {
  const Index outputs = job.settings.outputs();
  std::vector<float> logits(all.tokens.size() * outputs);
  FoldTrainer trainer(job, all, backend, std::ssize(folds));
  for (const std::vector<std::size_t>& fold : folds) {
    const std::vector<float> own = trainer.logits_of(fold);
    for (std::size_t i = 0; i < fold.size(); ++i)
      std::copy_n(&own[i * outputs], outputs, &logits[fold[i] * outputs]);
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
  const TrainOptions& asked = options.training;
  Observer silent;
  Observer& observer = asked.observer != nullptr ? *asked.observer : silent;
  check_learning_options(asked);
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
  const text::Fit fit = job.base.fit(asked.max_length, asked.long_text, asked.max_windows);
  job.settings = {.task = labels.task, .labels = labels.names};
  job.complete_settings(fit);
  if (!asked.class_weights.empty())
    job.class_weights = tasks::class_weights(asked.class_weights, labels, targets);
  const infer::LabelledRows all = infer::tokenize_labelled(rows, std::move(targets), job.base, fit, pool);

  const std::vector<float> logits = out_of_fold_logits(job, all, folds, backend);
  job.settings.temperature = tasks::fit_temperature(infer::scored_view(logits, all, job.settings));
  AuditResult result = judge_rows(std::move(rows), all, infer::scored_view(logits, all, job.settings));
  result.evaluation = infer::evaluate_logits(logits, all, job.settings, &observer);
  return result;
}

}  // namespace tamis::training

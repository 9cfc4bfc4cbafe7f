#include "train/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "base/notes.hpp"
#include "infer/scoring.hpp"
#include "metrics/intervals.hpp"
#include "model/saving.hpp"
#include "model/weights.hpp"
#include "report/report_seal.hpp"
#include "train/head_start.hpp"
#include "train/identity.hpp"
#include "train/teamwork.hpp"

namespace tamis::training {
namespace {

constexpr auto kSaveInterval = std::chrono::minutes(5);
constexpr auto kLogInterval = std::chrono::seconds(30);
// The running loss is the mean of about so many steps.
constexpr Index kLossSteps = 50;
// Fewer rows would fit their own noise.
constexpr std::size_t kFewestCalibrationRows = 50;
// The score of a model for which the metric is undefined, as a correlation is for constant predictions.
constexpr double kWorstScore = -1e300;

model::Settings calibrated(const Job& job, const infer::LabelledRows& valid, const Stored<float>& logits) {
  model::Settings settings = job.settings;
  if (valid.tokens.size() < kFewestCalibrationRows) return settings;
  if (job.options.calibrate)
    settings.temperature = tasks::fit_temperature(infer::scored_view(logits, valid, settings));
  tasks::Scored scored = infer::scored_view(logits, valid, settings);
  // A label with a handful of rows would get a threshold that fits their noise, so few labels share one.
  if (job.method.few_labels && !describe_task(settings.task).exclusive) {
    scored.labels = scored.labels.first(1);
    scored.targets = {1, scored.targets.flat()};
  }
  settings.thresholds = tasks::fit_thresholds(scored);
  if (job.method.few_labels && !settings.thresholds.empty())
    settings.thresholds.assign(settings.labels.size(), float{settings.thresholds[0]});
  return settings;
}

float& typical_size(Progress& progress) {
  std::vector<float>& kept = progress.logits[kTypicalSize];
  kept.resize(1);
  return kept.front();
}

}  // namespace

report::Log log_of(const Progress& progress, const Plan& plan) {
  return {.lines = progress.log,
          .metric = plan.metric,
          .step = progress.step,
          .best_step = progress.best_step,
          .tokens = progress.tokens,
          .seconds = progress.seconds,
          .loss = progress.loss};
}

Trainer::Trainer(Job& job, Backend& backend, const OutputFolder& out, StateHeader header, Fold fold)
    : job_(job),
      backend_(backend),
      out_(out),
      header_(std::move(header)),
      fold_(fold),
      learner_(job, backend) {}

void Trainer::resume(const std::optional<SavedState>& state) {
  if (state) progress_ = state->restore(learner_.optimizer());
  if (cluster::Team* team = team_of(job_.options)) spread_state(*team, progress_, learner_.optimizer());
  if (job_.limit) job_.limit->adjustment += progress_.spent_seconds;
  if (job_.limit && progress_.planned_steps > 0) job_.plan.set_steps(progress_.planned_steps);
  note(&job_.observer, "resuming after step {} of {}", progress_.step, job_.plan.steps);
  if (state && state->header().runtime != header_.runtime) {
    note(&job_.observer,
         "the run was on {} and is now on {}, so it may differ in rounding from an unbroken one",
         state->header().runtime, header_.runtime);
  }
}

Progress Trainer::run() {
  if (job_.valid && job_.valid->tokens.size() < kFewestCalibrationRows &&
      describe_task(job_.settings.task).probabilities && !job_.settings.is_tagger()) {
    note(&job_.observer, "with fewer than {} validation rows, no temperature or thresholds are fitted",
         kFewestCalibrationRows);
  }
  // Until this run has saved something, --resume would take an earlier model for its own.
  if (keeps_state() && out_.has_model() && !out_.has_state()) save_state();
  try {
    if (job_.options.eval_before && progress_.step == 0) score_untrained();
    start_head();
    finish_step();
    while (!is_over()) {
      if (anywhere(job_.options, job_.observer.stop_requested())) throw Interrupted("interrupted");
      take_step();
      finish_step();
      if (!is_over() && state_is_due()) save_state();
      if (Clock::now() - last_log_ >= kLogInterval) save_log();
    }
  } catch (const Interrupted&) {
    if (fold_.count > 1 || !keeps_state()) throw;
    save_state();
    throw Interrupted(fmt::format("interrupted after step {} of {}, with the state saved in {}",
                                  progress_.step, job_.plan.steps, out_.path().string()));
  }
  if (!job_.valid) {
    progress_.best_step = progress_.step;

    const auto folded = progress_.logits.find(kCrossValidated);
    const bool scored = folded != progress_.logits.end() &&
                        folded->second.size() == job_.own_rows().tokens.size() * job_.settings.outputs();
    save_model(scored ? calibrated(job_, job_.own_rows(), folded->second) : job_.settings);
  }
  return progress_;
}

Stored<float> Trainer::finite_logits(const infer::TokenRows& rows, std::string_view what) {
  Stored<float> logits = learner_.logits(rows);
  if (!infer::all_finite(logits)) diverged(what);
  return logits;
}

void Trainer::score_untrained() {
  const auto score = [&](const char* key, const infer::LabelledRows& rows) {
    if (!progress_.logits.contains(key))
      progress_.logits[key] = finite_logits(rows.tokens, "the logits").to_vector();
  };
  note(&job_.observer, "scoring the model before training");
  score(kTrainingBefore, job_.own_rows());
  if (job_.valid) score(kValidationBefore, *job_.valid);
}

void Trainer::start_head() {
  if (progress_.step > 0 || !job_.fits_head()) return;
  HeadStart start = fit_head(job_, learner_, backend_);
  if (!start.cross_validated.empty()) progress_.logits[kCrossValidated] = std::move(start.cross_validated);
  progress_.refit_seconds = start.refit_seconds.value_or(0);
}

// What follows a step, and is done again if the run was stopped before the end of it.
void Trainer::finish_step() {
  if (progress_.step == job_.plan.steps && progress_.validated_step < progress_.step &&
      progress_.refit_seconds > 0)
    refit_head(job_, learner_, backend_);
  if (validation_is_due()) validate();
}

// What the run still has to do after its last step: to score rows, and to save.
double Trainer::closing_seconds() {
  constexpr double kSavedBytesASecond = 400e6;
  constexpr Index kTimedTokens = 768;
  constexpr double kOtherSeconds = 0.1;
  const auto tokens_of = [](const infer::LabelledRows& rows) {
    return static_cast<double>(rows.tokens.ids().size());
  };
  // The ranks share the validation rows, and the leader scores the others alone.
  const double alone =
      (job_.options.eval_before ? tokens_of(job_.train) : 0) + (job_.test ? tokens_of(*job_.test) : 0);
  const double tokens = (job_.valid ? tokens_of(*job_.valid) : 0) + alone * ranks_of(job_.options);
  const double saving = kOtherSeconds + progress_.refit_seconds +
                        4 * static_cast<double>(count_parameters(learner_.network())) / kSavedBytesASecond;
  if (!anywhere(job_.options, tokens > 0)) return saving;
  const infer::TokenRows timed =
      job_.train.tokens.subset(first_rows(job_.train.tokens.end_of_batch(0, kTimedTokens)));
  const TimeLimit watch;
  learner_.logits(timed);
  return saving + watch.spent() * tokens / static_cast<double>(timed.ids().size());
}

// Moves the end of the schedule to where the time runs out. One step always remains, at the lowest rate.
void Trainer::keep_to_time(double step_seconds) {
  if (!job_.limit || is_over()) return;
  pace_.add_step(step_seconds);
  const bool first = !closing_seconds_;
  if (first) closing_seconds_ = closing_seconds();
  const double left = job_.limit->seconds - closing_seconds_.value_or(0) - job_.limit->spent();
  if (first && progress_.step == 1 && left < 0) {
    warn(&job_.observer, "@time is too short: without any training, this run takes about {}",
         rough_duration(job_.limit->seconds - left));
  }
  const Index fitting =
      leaders(job_.options, std::vector{progress_.step + std::max<Index>(1, pace_.steps_in(left))}).front();
  const Index most = make_plan(job_.options, job_.base.config, std::ssize(job_.train.tokens)).steps;
  job_.plan.set_steps(progress_.planned_steps = std::min(fitting, most));
  progress_.spent_seconds = job_.limit->spent();
}

void Trainer::take_step() {
  const Plan& plan = job_.plan;
  const auto start = Clock::now();
  const GradientComputer::Result result =
      learner_.step(progress_.step, job_.options.fast ? &typical_size(progress_) : nullptr);
  ++progress_.step;
  if (std::isnan(result.loss)) diverged("the loss");
  progress_.tokens += result.tokens;
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  const double rate = plan.rate_after(progress_.step - 1);
  progress_.seconds += seconds;
  keep_to_time(seconds);
  progress_.loss +=
      (result.loss - progress_.loss) / static_cast<double>(std::min(progress_.step, kLossSteps));
  const Index steps = (fold_.count - fold_.number + 1) * plan.steps;
  const TrainProgress now{.step = fold_.steps_before + progress_.step,
                          .steps = fold_.steps_before + steps,
                          .epoch = plan.epoch_at(progress_.step),
                          .loss = progress_.loss,
                          .learning_rate = rate,
                          .tokens_per_second = static_cast<double>(progress_.tokens) / progress_.seconds,
                          .seconds_left = progress_.seconds * static_cast<double>(steps - progress_.step) /
                                          static_cast<double>(progress_.step)};
  progress_.log += report::step_line(now, result.loss);
  job_.observer.on_step(now);
}

bool Trainer::validation_is_due() const {
  return job_.valid && job_.plan.validates_at(progress_.step) && progress_.validated_step < progress_.step;
}

void Trainer::validate() {
  if (!job_.valid) return;
  const Stored<float> logits = finite_logits(job_.valid->tokens, "the validation loss");
  tasks::Scored scored = infer::scored_view(logits, *job_.valid, job_.settings);
  scored.intervals = false;
  Validation validation{progress_.step, job_.plan.epoch_at(progress_.step), tasks::measure(scored)};

  const std::optional<double> value = validation.metrics.find(job_.plan.metric);
  const double score = !value ? kWorstScore : metrics::higher_is_better(job_.plan.metric) ? *value : -*value;
  const double loss = validation.metrics.find("loss").value_or(0);
  const bool gained = progress_.best_step == 0 || score > progress_.best_score;
  validation.best = gained || (score == progress_.best_score && loss < progress_.best_loss);
  progress_.validated_step = progress_.step;
  // A tie goes to the lower loss, but only a gain renews the patience, unless the loss is all there is to go
  // by.
  progress_.stale_validations = gained || (!value && validation.best) ? 0 : progress_.stale_validations + 1;
  progress_.log += report::validation_line(validation);
  if (validation.best) {
    const model::Settings settings = calibrated(job_, *job_.valid, logits);
    progress_.best_step = progress_.step;
    progress_.best_score = score;
    progress_.best_loss = loss;
    progress_.logits[kValidationBest] = logits.to_vector();
    save_model(settings);
  }
  job_.observer.on_validation(validation);
}

bool Trainer::is_over() const {
  const int patience = job_.options.patience;
  return progress_.step >= job_.plan.steps || (patience > 0 && progress_.stale_validations >= patience);
}

bool Trainer::state_is_due() const {
  const Index every = job_.options.save_every;
  return every > 0 ? progress_.step % every == 0 : Clock::now() - last_save_ >= kSaveInterval;
}

void Trainer::save_state() {
  out_.replace_state(
      [&](const fs::path& file) { write_state(file, header_, progress_, learner_.optimizer()); });
  last_save_ = Clock::now();
  save_log();
}

// The state holds the lines too, so a resumed run writes the file anew however far ahead or behind it is.
void Trainer::save_log() {
  const bool earlier_runs_model = progress_.best_step == 0 && out_.has_model();
  if (!earlier_runs_model) out_.describe(report::kLogFile, report::log_text(log_of(progress_, job_.plan)));
  last_log_ = Clock::now();
}

// The model and the state go in together, so the state's idea of the best model is always the one in the
// folder.
void Trainer::save_model(const model::Settings& settings) {
  if (!learner_.optimizer().weights_are_finite()) diverged("a weight");
  out_.replace([&](const fs::path& folder) {
    model::Settings recorded = settings;
    recorded.training =
        write_record({.run = header_.run, .best_step = progress_.best_step, .finished = is_over()});
    if (job_.saves_adapter()) {
      model::save_adapter(learner_.network(), job_.lora(), job_.base, recorded, folder);
    } else {
      model::save_float_model(learner_.network(), job_.base, recorded, folder);
    }
    write_file(folder / report::kLogFile, report::log_text(log_of(progress_, job_.plan)));
    // The scores from before training must last until they are reported.
    if (keeps_state() && (!is_over() || job_.options.eval_before))
      write_state(folder / kStateFile, header_, progress_, learner_.optimizer());
  });
  last_save_ = Clock::now();
}

// Resuming would only come to the same end, and the state would stand in the way of a run with other
// settings.
void Trainer::diverged(std::string_view what) {
  out_.remove_state();
  const std::string kept = progress_.best_step > 0 && progress_.best_step < progress_.step
                               ? fmt::format("; the model of step {} is kept", progress_.best_step)
                               : "";
  if (!kept.empty()) save_log();
  fail("training diverged{}: {} turned NaN or infinite at step {}; try a lower @lr{}",
       fold_.count > 1 ? fmt::format(" in fold {}", fold_.number) : "", what, progress_.step, kept);
}

}  // namespace tamis::training

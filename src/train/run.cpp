// One call of tamis::train from end to end: prepare, start or resume, train, and report on the model that was
// kept.
#include "train/run.hpp"

#include <utility>

#include "base/notes.hpp"
#include "infer/opened_model.hpp"
#include "model/cascade_folder.hpp"
#include "model/sentence_modules.hpp"
#include "train/description.hpp"
#include "train/identity.hpp"
#include "train/teamwork.hpp"
#include "train/trainer.hpp"

namespace tamis::training {
namespace {

void check_output(const TrainOptions& options, const OutputFolder& out) {
  if (model::is_replaced_with(options.model, out.path()))
    refuse("@out is the folder of @model, which the run needs until its end; save to another");
  if (model::is_replaced_with(options.labeller, out.path()))
    refuse("@out is the folder of @labeller; save to another");
  if (out.has_state() && !options.resume) {
    refuse("{}: holds an unfinished run; go on with @resume, or delete {} to start again",
           options.out.string(), (options.out / kStateFile).string());
  }
}

std::optional<Record> record_in(const OutputFolder& out) {
  return read_record(model::read_settings_file(out.path()).training,
                     (out.path() / model::kSettingsFile).string());
}

// The model first says that it is final, and then the state goes: a kill in between costs only a repeat.
void mark_finished(const OutputFolder& out) {
  if (auto record = record_in(out); record && !record->finished) {
    model::Settings settings = model::read_settings_file(out.path());
    record->finished = true;
    settings.training = write_record(*record);
    model::write_settings_file(out.path(), settings);
  }
  out.remove_state();
}

// Says so if the steps will take minutes.
void announce_length(const Job& job, Backend& backend) {
  constexpr double kLongSeconds = 60;
  // With less work than this, any machine is done before then.
  constexpr double kLeastWork = 5e11;
  const double work = job.plan.epoch_at(job.plan.steps) * static_cast<double>(job.train.tokens.ids().size()) *
                      dense_weights(job.base.config);
  if (job.limit || work < kLeastWork) return;
  const double seconds = work / measure_speed(job.options, backend);
  if (seconds < kLongSeconds) return;
  const std::string sooner = seconds > 3600 ? "10m" : seconds > 240 ? "2m" : "30s";
  note(&job.observer, "this run will take {} {}; {}",
       job.options.fast || job.options.freeze_layers > 0 || job.options.lora > 0 ? "up to" : "about",
       rough_duration(seconds),
       job.teacher ? worded("fewer @epochs or a lower @augment would shorten it")
                   : worded("@time {} would train the best model that fits in that time", sooner));
}

void announce(const Job& job, const std::string& runtime, const Traits& traits) {
  note(&job.observer, "training on {} rows{}: {}", job.own_rows().tokens.size(),
       job.limit ? fmt::format(" for {}, and at most", job.options.time) : "", job.plan.summary());
  note(&job.observer, "running on {}", runtime);
  if (job.options.fast) {
    note(&job.observer, "@fast: {}most rows that the model already gets right skip the backward pass",
         traits.int8_fast_matmuls ? "matmuls are in int8, and " : "");
  }
  if (job.valid && job.plan.eval_every <= job.plan.steps)
    note(&job.observer, "keeping the model with the best validation {} (@metric)", job.plan.metric);
  if (job.saves_adapter()) {
    note(&job.observer, "the saved adapter will need {}{}; @lora_merge saves a whole model", job.base.name,
         job.settings.head == Head::standard ? "" : ", and peft will load it without its head");
  } else if (job.settings.head == Head::mean_norm) {
    note(&job.observer,
         "sentence-transformers will load the saved model, and `encode` gives its logits; for transformers' "
         "own classifier, give @head default");
  } else if (job.settings.head != Head::standard) {
    note(&job.observer,
         "transformers has no {} head: AutoModel will load the saved encoder, but config.json "
         "will claim no classifier",
         model::name_of(job.settings.head.value_or(Head::standard)));
  }
}

Progress train_or_resume(Job& job, Backend& backend, const OutputFolder& out, int threads,
                         Index& bytes_sent) {
  const std::string ranks =
      ranks_of(job.options) > 1 ? fmt::format("{} ranks of ", ranks_of(job.options)) : "";
  const StateHeader header{
      describe_run(job),
      fmt::format("{}{}, {}, {}, passes of {} tokens", ranks, counted(threads, "thread"),
                  backend.precision_name(), backend.description(), token_budget(job, backend))};
  agree_on_run(job, header.run, backend);
  std::optional<SavedState> state;
  std::optional<Index> finished_at;
  if (out.has_state()) {
    require_same_run(state.emplace(out.state_file()).header().run, header.run,
                     MarkedText::plain(job.options.out.string()));
  } else if (job.options.resume && leads(job.options)) {
    const std::optional<Record> record = record_in(out);
    if (record) {
      require_same_run(record->run, header.run,
                       worded("{} (a model with no saved state; leave out @resume to replace it)",
                              job.options.out.string()));
    }
    if (record && record->finished) {
      note(&job.observer, "that run is finished, so there is nothing to resume");
      finished_at = record->best_step;
    } else {
      note(&job.observer, "there is no saved state to resume, so the run starts from the beginning");
    }
  }
  if (anywhere(job.options, finished_at.has_value())) return {.best_step = finished_at.value_or(0)};
  Trainer trainer(job, backend, out, header);
  if (job.teacher) job.train.targets = job.teacher->score();
  announce(job, header.runtime, backend.traits());
  if (!anywhere(job.options, job.options.resume)) announce_length(job, backend);
  if (anywhere(job.options, state.has_value())) trainer.resume(state);
  state.reset();
  Progress progress = trainer.run();
  bytes_sent = trainer.bytes_sent_a_step();
  return progress;
}

// Scores rows with the saved model, which it loads only if it has to.
class Reporter {
 public:
  Reporter(const Job& job, Backend& backend, const OutputFolder& out, const Progress& progress)
      : job_(job), tape_(backend), saved_(out.path().string(), {}), progress_(progress) {}

  Evaluation after(const infer::LabelledRows& rows, const char* key = "") {
    const std::vector<float>* known = earlier(key, rows);
    const Stored<float>& logits = logits_[&rows] =
        known != nullptr ? Stored<float>(*known)
                         : saved_.load(tape_.backend()).logits(tape_, rows.tokens, &job_.observer);
    // One warning of a single predicted class is enough.
    return infer::evaluate_logits(logits, rows, saved_.source.settings,
                                  &rows == &job_.own_rows() && job_.valid ? nullptr : &job_.observer);
  }

  std::optional<Evaluation> cross_validated() const {
    if (earlier(kCrossValidated, job_.own_rows()) == nullptr) return std::nullopt;
    return infer::evaluate_logits(*earlier(kCrossValidated, job_.own_rows()), job_.own_rows(),
                                  saved_.source.settings, &job_.observer);
  }

  std::optional<Evaluation> before(const infer::LabelledRows& rows, const char* key) const {
    const std::vector<float>* logits = earlier(key, rows);
    if (logits == nullptr) return std::nullopt;
    return infer::evaluate_logits(*logits, rows, job_.settings, nullptr);
  }

  // A run that had finished keeps its descriptions as the user left them, unless it was killed before it
  // wrote them. The rows of `result` have been through after().
  void describe_if_due(const TrainResult& result, const OutputFolder& out) const {
    std::optional<report::Log> log =
        progress_.step > 0 ? log_of(progress_, job_.plan) : report::read_log(out.path());
    if (!log || log->ended) return;
    std::optional<report::Judged> judged;
    if (job_.test && result.test) {
      judged.emplace(
          report::Judged{*job_.test, logits_.at(&*job_.test), *result.test, job_.options.table.by, "test"});
    } else if (job_.valid && result.validation) {
      judged.emplace(report::Judged{*job_.valid, logits_.at(&*job_.valid), *result.validation,
                                    job_.options.table.by, "validation"});
    } else if (result.validation) {
      judged.emplace(report::Judged{job_.own_rows(), *earlier(kCrossValidated, job_.own_rows()),
                                    *result.validation, job_.options.table.by, "cross-validated"});
    }
    write_descriptions(job_, saved_.source, result, judged, std::move(*log), out);
  }

 private:
  const std::vector<float>* earlier(const char* key, const infer::LabelledRows& rows) const {
    const auto found = progress_.logits.find(key);
    const bool whole =
        found != progress_.logits.end() &&
        found->second.size() == rows.targets.start(rows.tokens.size()) * job_.settings.outputs();
    return whole ? &found->second : nullptr;
  }

  const Job& job_;
  Tape tape_;
  infer::OpenedModel saved_;
  const Progress& progress_;
  std::map<const infer::LabelledRows*, Stored<float>> logits_;
};

}  // namespace

Precision precision_begun_in(const fs::path& out, const TrainOptions& options) {
  std::error_code unreadable;
  const fs::path file = out / kStateFile;
  const bool resumes = options.resume && leads(options) && fs::exists(file, unreadable);
  std::string runtime = resumes ? SavedState(file).header().runtime : "";
  if (cluster::Team* team = team_of(options)) runtime = team->exchange(runtime).front();
  const auto names = [&](const char* word) { return runtime.find(word) != std::string::npos; };
  return names(", f32, ")     ? Precision::f32
         : names(", bf16, ")  ? Precision::bf16
         : names(", int16, ") ? Precision::int16
                              : Precision::automatic;
}

TrainResult run(const TrainOptions& options, Backend& backend, ThreadPool& pool, const JobMaker& make_job) {
  Observer silent;
  check_options(options);
  if (options.out.empty()) refuse("there is nowhere to save the model; give a folder with @out");
  const OutputFolder out = leads(options) ? OutputFolder(options.out) : OutputFolder();
  check_output(options, out);
  Job job = make_job(options, options.observer != nullptr ? *options.observer : silent, backend, pool);
  if (const fs::path modules = out.path() / model::kModulesFile; job.settings.head == Head::mean_norm &&
                                                                 out.has_model() && fs::exists(modules) &&
                                                                 !model::is_sentence_module(modules))
    refuse("{}: is yours, and in the way of the model's own; give @out another folder", modules.string());
  if (job.saves_adapter()) model::require_adaptable(job.base);
  Index bytes_sent = 0;
  const Progress progress = train_or_resume(job, backend, out, pool.size(), bytes_sent);

  const Index added_rows = job.teacher ? job.teacher->added_rows : 0;
  TrainResult result{.base_model = job.base.name,
                     .rows = static_cast<Index>(job.own_rows().tokens.size()) - added_rows,
                     .steps = progress.step,
                     .tokens = progress.tokens,
                     .train_seconds = progress.seconds,
                     .loss = progress.loss,
                     .best_step = progress.best_step,
                     .stopped_early = progress.step > 0 && progress.step < job.plan.steps,
                     .truncated_rows = job.own_rows().tokens.truncated_rows(),
                     .ranks = ranks_of(options),
                     .bytes_sent_a_step = bytes_sent,
                     .added_rows = added_rows};
  if (!leads(options)) return result;
  Reporter reporter(job, backend, out, progress);
  if (job.valid) {
    result.validation = reporter.after(*job.valid, kValidationBest);
    result.before = reporter.before(*job.valid, kValidationBefore);
  } else {
    result.validation = reporter.cross_validated();
    result.cross_validated = result.validation.has_value();
  }
  if (options.eval_before) {
    result.training = reporter.after(job.own_rows());
    result.training_before = reporter.before(job.own_rows(), kTrainingBefore);
  }
  if (job.test) result.test = reporter.after(*job.test);
  reporter.describe_if_due(result, out);
  mark_finished(out);
  return result;
}

}  // namespace tamis::training

// One call of tamis::distill: the teacher scores the texts, and a student is trained to give the same scores.
#include <algorithm>
#include <utility>

#include "base/notes.hpp"
#include "compress/cascade_maker.hpp"
#include "compress/compress.hpp"
#include "compress/lessons.hpp"
#include "data/language.hpp"
#include "data/text_source.hpp"
#include "model/weights.hpp"
#include "train/identity.hpp"
#include "train/run.hpp"
#include "train/teamwork.hpp"

namespace tamis::compress {
namespace {

constexpr std::string_view kEnglishStudent = "sentence-transformers/all-MiniLM-L6-v2";
constexpr std::string_view kMultilingualStudent =
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

void check_distill_options(const DistillOptions& options) {
  const TrainOptions& training = options.training;
  if (training.valid.empty()) refuse("there are no labelled rows to judge the student on; give @valid");
  if (options.layers != 0 && !training.model.empty())
    refuse("@student and @layers each say what the student is; give one of them");
  if (!(options.temperature >= 0.1 && options.temperature <= 100))
    refuse("@temperature is {}, and must be from 0.1 to 100", options.temperature);
  for (const auto& [name, value] :
       {std::pair("@augment", options.augment), std::pair("@match_hidden", options.match_hidden)}) {
    if (value && !(*value >= 0 && *value <= 100))
      refuse("{} is {}, and must be from 0 to 100", MarkedText(name), *value);
  }
  if (options.budget && !options.cascade) refuse("@budget is what a cascade may lose; give @cascade too");
  if (options.budget && !(*options.budget >= 0 && *options.budget <= 100))
    refuse("@budget is {}, and must be from 0 to 100", *options.budget);
  if (training.task || !training.label_names.empty() || !training.label_separator.empty() ||
      !training.positive.empty() || !training.class_weights.empty() || !training.group.empty() ||
      training.valid_fraction || training.eval_before) {
    refuse(
        "distillation takes its labels from the teacher, and has no options for labels, splits or "
        "eval_before");
  }
  if (model::is_replaced_with(options.teacher, training.out))
    refuse("@out is the teacher's folder; save the student to another");
  if (model::is_replaced_with(training.model, training.out))
    refuse("@out is the folder of @student, which the run needs until its end; save to another");
}

// A cascade's run lies in a folder of its own, so the other kind of run would start from the beginning.
void check_kind_of_run(const DistillOptions& options) {
  const fs::path& out = options.training.out;
  const auto has = [&](const fs::path& name) {
    std::error_code ignored;
    return fs::exists(out / name, ignored);
  };
  const bool own_run = has(training::kStateFile) || has(model::kSettingsFile);
  const bool students_run = has(model::kStudentFolder);
  if (options.training.resume && !options.cascade && students_run && !own_run)
    refuse("{}: holds the run of a cascade; go on with @cascade", out.string());
  if (!options.cascade) return;
  if (has(training::kStateFile) || (options.training.resume && own_run && !students_run))
    refuse("{}: holds a run that is not a cascade's; give @out another folder", out.string());
  for (const std::string_view member : {model::kSmallFolder, model::kLargeFolder}) {
    if (has(member) && !model::is_cascade(out))
      refuse("{}: is in the way of the cascade; give @out another folder", (out / member).string());
  }
}

class Distillation {
 public:
  Distillation(const DistillOptions& options, Backend& backend, ThreadPool& pool, Observer& observer)
      : options_(options), training_(options.training), tape_(backend), bench_{tape_, pool, observer} {}

  DistillResult train(Backend& backend) {
    return report(training::run(training_, backend, bench_.pool, [&](auto&&...) { return prepare(); }));
  }

  training::Job prepare() {
    infer::OpenedModel& teacher = teacher_.emplace(
        options_.teacher, LoadOptions{.revision = options_.teacher_revision, .observer = &bench_.observer});
    teacher.source.require_classifier();
    teacher.source.refuse_tagger("distill");
    if (teacher.source.settings.abstention && !options_.cascade)
      warn(&bench_.observer, "the teacher abstains, and the student will not until it is calibrated");
    const data::Texts texts = read_texts();
    training::Job job{training_, bench_.observer, open_student(texts)};
    job.every_row = training::reads_every_row(training_);
    describe_student(job);
    set_lessons(job, options_, teacher, texts, bench_);
    const data::LabelSet labels = infer::label_set(job.settings);
    job.valid = job.read_judged(training_.valid, "validation", texts, labels, bench_.pool);
    valid_ = job.valid->source;
    // The test rows are scored in the final comparison.
    if (!training_.test.empty())
      test_ = job.read_judged(training_.test, "test", texts, labels, bench_.pool).source;
    job.plan =
        training::make_plan(training_, job.base.config, job.settings.task, std::ssize(job.train.tokens));
    if (options_.cascade) metric_ = cascade_metric(options_, teacher.source, *job.valid, bench_.observer);
    return job;
  }

  DistillResult report(TrainResult trained) {
    if (!training::leads(training_)) return {.training = std::move(trained)};
    infer::OpenedModel student(training_.out.string(), {});
    student.load(tape_.backend());
    const auto compared = [&](const data::Dataset& rows, Answers& teachers) {
      teachers = answer(teacher_->load(tape_.backend()), rows, bench_);
      return compare(teachers, answer(student, rows, bench_));
    };
    DistillResult result{.training = std::move(trained),
                         .validation = compared(valid_, teachers_valid_),
                         .teacher_parameters = count_parameters(teacher_->network),
                         .student_parameters = count_parameters(student.network)};
    if (training_.test.empty()) return result;
    result.test = compared(test_, teachers_test_);
    result.training.test = result.test->compressed.evaluation;
    return result;
  }

  // After train().
  CascadeResult make_cascade(const training::OutputFolder& out) {
    teacher_.reset();
    save_cascade(options_, metric_, valid_, bench_, out);
    infer::Cascade saved(model::read_cascade_config(out.path()), {});
    CascadeResult result{saved.info(), compare(teachers_valid_, answer(saved, valid_, bench_))};
    if (!training_.test.empty()) result.test = compare(teachers_test_, answer(saved, test_, bench_));
    return result;
  }

 private:
  data::Texts read_texts() const {
    return data::read_texts(training_.data, {.table = training_.table,
                                             .preferred_text = teacher_->source.settings.text_columns,
                                             .limit = training_.limit,
                                             .observer = &bench_.observer})
        .texts;
  }

  model::Source open_student(const data::Texts& texts) const {
    if (options_.layers != 0) {
      const Index layers = teacher_->source.config.layers;
      if (options_.layers < 1 || options_.layers >= layers)
        refuse("@layers is {}, and must be from 1 to below the teacher's {}", options_.layers, layers);
      teacher_->source.require_float("cut down to a student");
      model::Source student = model::open_source(options_.teacher, options_.teacher_revision, nullptr);
      student.keep_layers(options_.layers);
      return student;
    }
    std::string name = training_.model;
    if (name.empty()) {
      name = data::looks_english(texts) ? kEnglishStudent : kMultilingualStudent;
      note(&bench_.observer, "student: {} (@student or @layers sets another)", name);
    }
    model::Source student = model::open_source(name, training_.revision, &bench_.observer);
    student.require_float("trained");
    return student;
  }

  void describe_student(training::Job& job) const {
    const model::Settings& taught = teacher_->source.settings;
    const model::Settings& base = job.base.settings;
    const text::Fit& usual = teacher_->fit;
    const int length = std::min(usual.max_length, static_cast<int>(job.base.config.length_limit()));
    const int windows = usual.policy == LongText::windows ? usual.max_windows : 0;
    job.fit = job.base.fit(training_.max_length > 0 ? training_.max_length : length,
                           training_.long_text.value_or(usual.policy),
                           training_.max_windows > 0 ? training_.max_windows : windows);
    job.settings = {.task = taught.task,
                    .labels = taught.labels,
                    .label_separator = taught.label_separator,
                    .text_columns = taught.text_columns,
                    .label_columns = taught.label_columns};
    job.complete_settings();
    job.new_head = base.head != job.settings.head || base.task != taught.task || base.labels != taught.labels;
  }

  const DistillOptions& options_;
  const TrainOptions& training_;
  Tape tape_;
  Bench bench_;
  std::optional<infer::OpenedModel> teacher_;
  data::Dataset valid_;
  data::Dataset test_;
  Answers teachers_valid_;
  Answers teachers_test_;
  std::string metric_;  // of a cascade's budget
};

// The student is trained in a folder inside `out`, which is no model until the whole cascade takes its place.
DistillResult distill_cascade(DistillOptions options, Backend& backend, ThreadPool& pool,
                              Observer& observer) {
  TrainOptions& training = options.training;
  if (training.out.empty()) refuse("there is nowhere to save the model; give a folder with @out");
  const bool leads = training::leads(training);
  const training::OutputFolder out = leads ? training::OutputFolder(training.out) : training::OutputFolder();
  const bool existed = fs::exists(out.path());
  training.out /= model::kStudentFolder;
  check_distill_options(options);
  Distillation distillation(options, backend, pool, observer);
  try {
    DistillResult result = distillation.train(backend);
    if (leads) result.cascade = distillation.make_cascade(out);
    return result;
  } catch (const Error&) {
    // Only if it is empty.
    std::error_code ignored;
    if (leads && !existed) fs::remove(out.path(), ignored);
    throw;
  }
}

}  // namespace

DistillResult run_distill(const DistillOptions& options, Backend& backend, ThreadPool& pool) {
  Observer silent;
  check_distill_options(options);
  if (training::leads(options.training) && !options.training.out.empty()) check_kind_of_run(options);
  Observer& observer = options.training.observer != nullptr ? *options.training.observer : silent;
  if (options.cascade) return distill_cascade(options, backend, pool, observer);
  return Distillation(options, backend, pool, observer).train(backend);
}

}  // namespace tamis::compress

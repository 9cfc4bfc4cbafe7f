// One call of tamis::distill: the teacher scores the texts, and a student is trained to give the same scores.
#include <algorithm>
#include <utility>

#include "base/notes.hpp"
#include "compress/comparison.hpp"
#include "compress/compress.hpp"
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
  if (training.task || !training.label_names.empty() || !training.label_separator.empty() ||
      !training.positive.empty() || !training.class_weights.empty() || !training.group.empty() ||
      training.valid_fraction || training.eval_before) {
    refuse(
        "distillation takes its labels from the teacher, and has no options for labels, splits or "
        "eval_before");
  }
  std::error_code ignored;
  if (fs::equivalent(options.teacher, training.out, ignored))
    refuse("@out is the teacher's folder; save the student to another");
}

class Distillation {
 public:
  Distillation(const DistillOptions& options, Backend& backend, ThreadPool& pool, Observer& observer)
      : options_(options), training_(options.training), tape_(backend), bench_{tape_, pool, observer} {}

  training::Job prepare() {
    infer::OpenedModel& teacher = teacher_.emplace(
        options_.teacher, LoadOptions{.revision = options_.teacher_revision, .observer = &bench_.observer});
    teacher.source.require_classifier();
    const std::vector<Text> texts = read_texts();
    training::Job job{training_, bench_.observer, open_student(texts)};
    describe_student(job);
    job.train.tokens = {texts, job.base, job.fit, bench_.pool};
    const data::LabelSet labels = infer::label_set(job.settings);
    job.valid = job.read_judged(training_.valid, "validation", texts, labels, bench_.pool);
    valid_ = job.valid->source;
    // The test rows are scored in the final comparison.
    if (!training_.test.empty())
      test_ = job.read_judged(training_.test, "test", texts, labels, bench_.pool).source;
    job.plan = training::make_plan(training_, job.base.config, job.settings.task, std::ssize(texts));
    job.teacher = {training::checksum_of(teacher.source), options_.temperature,
                   [this, rows = teacher.tokenize(texts, bench_.pool)] { return teacher_targets(rows); }};
    return job;
  }

  DistillResult report(TrainResult trained) {
    if (!training::leads(training_)) return {.training = std::move(trained)};
    infer::OpenedModel student(training_.out.string(), {});
    student.load(tape_.backend());
    const auto compared = [&](const data::Dataset& rows) {
      const Answers original = answer(teacher_->load(tape_.backend()), rows, bench_);
      return compare(original, answer(student, rows, bench_));
    };
    DistillResult result{.training = std::move(trained),
                         .validation = compared(valid_),
                         .teacher_parameters = count_parameters(teacher_->network),
                         .student_parameters = count_parameters(student.network)};
    if (training_.test.empty()) return result;
    result.test = compared(test_);
    result.training.test = result.test->compressed.evaluation;
    return result;
  }

 private:
  std::vector<Text> read_texts() const {
    std::vector<Text> texts;
    const auto wanted = [&] { return training_.limit == 0 || std::ssize(texts) < training_.limit; };
    for (const fs::path& file : training_.data) {
      data::TextSource source(file, {.table = training_.table,
                                     .preferred_text = teacher_->source.settings.text_columns,
                                     .observer = &bench_.observer});
      for (TextRow row; wanted() && source.next(row);) texts.push_back(std::move(row.text));
    }
    if (std::ranges::all_of(texts, [](const Text& text) { return text.first.empty() && !text.tokens; }))
      refuse("{}: there is no text to learn from; check the file and @text", training_.data.front().string());
    return texts;
  }

  model::Source open_student(std::span<const Text> texts) const {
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

  data::Targets teacher_targets(const infer::TokenRows& rows) {
    note(&bench_.observer, "the teacher scores {}; any labels in @data are not used",
         counted(rows.size(), "row"));
    const std::vector<float> logits =
        training::score_together(training_, rows, [&](const infer::TokenRows& share) {
          return teacher_->load(tape_.backend()).logits(tape_, share, &bench_.observer);
        });
    data::Targets targets{rows.size(), teacher_->source.settings.labels.size()};
    for (const Prediction& prediction : teacher_->decide(logits, options_.temperature))
      targets.values.insert(targets.values.end(), prediction.scores.begin(), prediction.scores.end());
    return targets;
  }

  const DistillOptions& options_;
  const TrainOptions& training_;
  Tape tape_;
  Bench bench_;
  std::optional<infer::OpenedModel> teacher_;
  data::Dataset valid_;
  data::Dataset test_;
};

}  // namespace

DistillResult run_distill(const DistillOptions& options, Backend& backend, ThreadPool& pool) {
  Observer silent;
  check_distill_options(options);
  Distillation distillation(options, backend, pool,
                            options.training.observer != nullptr ? *options.training.observer : silent);
  return distillation.report(
      training::run(options.training, backend, pool, [&](auto&&...) { return distillation.prepare(); }));
}

}  // namespace tamis::compress

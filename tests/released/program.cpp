// A user's program, written against 0.1.0: program STORED WORK. If it fails, mend the library and not this.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <type_traits>
#include <utility>

#include "checks.hpp"
#include "tamis/audit.hpp"
#include "tamis/cluster.hpp"
#include "tamis/compress.hpp"
#include "tamis/convert.hpp"
#include "tamis/error.hpp"
#include "tamis/inspect.hpp"
#include "tamis/metrics.hpp"
#include "tamis/model.hpp"
#include "tamis/observer.hpp"
#include "tamis/options.hpp"
#include "tamis/reader.hpp"
#include "tamis/system.hpp"
#include "tamis/text.hpp"
#include "tamis/tokenizer.hpp"
#include "tamis/train.hpp"

namespace {

using namespace tamis;
namespace fs = std::filesystem;

static_assert(std::is_base_of_v<std::runtime_error, Error> && std::is_base_of_v<Error, InputError> &&
              std::is_base_of_v<Error, Interrupted>);

constexpr RuntimeOptions kRuntime{.precision = Precision::f32, .device = Device::cpu, .threads = 1};

struct Listener final : Observer {
  void on_note(std::string_view message) override { said += message; }
  void on_warning(std::string_view message) override { said += message; }
  void on_download(const DownloadProgress& /*progress*/) override { throw InputError("nothing is remote"); }
  void on_step(const TrainProgress& progress) override { step = progress.step; }
  void on_scoring(const ScoringProgress& progress) override { scored = progress.rows; }
  void on_validation(const Validation& validation) override { validated = validation.step; }
  bool stop_requested() override { return step == stop_at; }

  std::string said;
  std::int64_t step = 0, scored = 0, validated = 0, stop_at = -1;
};

template <class Kind, class Action>
std::string thrown(Action action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.what();
  }
  return {};
}

void use_the_system() {
  const SystemInfo system = describe_system(kRuntime);
  CHECK(system.device == "cpu" && system.precision == "f32" && system.threads == 1 &&
        !system.kernels.empty());
  CHECK(describe_system(kRuntime, nullptr).hub_cache == system.hub_cache && *version() != '\0');
  CHECK(Cluster::join() == nullptr);
  // These take minutes, or several ranks.
  [[maybe_unused]] std::vector<SelfTestResult> (*volatile test)(const RuntimeOptions&) = self_test;
  const SelfTestResult result{.device = "cpu", .precision = "f32", .kernels = "", .cases = 1, .failures = {}};
  static_assert(requires(Cluster & ranks) {
    ranks.speaks() && ranks.rank() < ranks.size(), ranks.together([] {}), ranks.team();
  });
}

void read_and_tokenize(const fs::path& stored) {
  TextReader opened(stored / "tasks.jsonl", {.preferred_text = {"text"}, .keep = {"topic"}});
  TextReader reader = std::move(opened);
  TextRow row;
  CHECK(reader.ready() && reader.next(row) && row.line == 1 && row.kept.size() == 1);
  CHECK(reader.kept_columns()[0] == "topic");

  const Tokenizer tokenizer = Tokenizer::load(stored / "classes/model");
  const std::vector<Text> texts = {{"w1 w2 w3 w4"}, {"w1", "w2"}};
  const Encoding encoding = tokenizer.encode(texts[0]);
  CHECK(tokenizer.token(encoding.ids[2]) == "w2" && encoding.offsets[2] == Offset{0, 3, 5});
  CHECK(tokenizer.encode(texts)[1].type_ids.back() == 1 && tokenizer.text_columns()[0] == "text");
  CHECK(tokenizer.fit(texts[0], 4)[0].truncated &&
        tokenizer.fit(texts[0], 4, LongText::windows, 2).size() == 2);
}

void use_a_model(const fs::path& stored) {
  const Model model = Model::load(stored / "classes/model", {.runtime = kRuntime});
  const ModelInfo& info = model.info();
  CHECK(fs::equivalent(info.folder, stored / "classes/model") && info.commit.empty() &&
        info.family == "bert");
  CHECK(info.layers == 2 && info.hidden_size == 8 && info.attention_heads == 2 && info.vocabulary_size == 20);
  CHECK(info.length_limit == 24 && info.max_length == 24 && info.long_text == LongText::head &&
        info.max_windows == 1);
  CHECK(info.parameters > 0 && info.head == "default" && info.task == Task::single_label &&
        info.labels.size() == 3);
  CHECK(!info.base_model.empty() && info.base_commit.empty() && info.text_columns[0] == "text");
  CHECK(info.label_columns[0] == "topic" && info.temperature > 0 && info.thresholds.empty() &&
        info.int8_layers == 0);
  CHECK(describe_model(stored / "classes/int8").int8_layers == info.dense_layers);
  CHECK(describe_model(stored / "labels/model").task == Task::multi_label);
  CHECK(describe_model(stored / "values/model").task == Task::regression);
  model.require_classifier();
  CHECK(!thrown<InputError>([&] { Model::load(stored / "classes/base").require_classifier(); }).empty());

  const std::vector<Text> texts = {{"w1 w2"}, {"w3", "w4 w5"}};
  const Prediction prediction = model.predict(texts)[0];
  CHECK(prediction.scores[prediction.labels.at(0)] == std::ranges::max(prediction.scores));
  CHECK(model.embed(texts)[0].width == 8 && model.embed(texts, Pooling::none)[0].values.size() == 32);

  Listener listener;
  const Evaluation evaluation = model.evaluate(stored / "tasks.jsonl", {.by = "low"}, &listener);
  CHECK(evaluation.metrics.rows == 120 && evaluation.groups.size() == 2 && listener.scored == 120);
  const auto held =
      std::make_shared<MemoryTable>(MemoryTable{"held", {{"text", {"w1", "w2"}}, {"topic", {"a", "b"}}}});
  const Report report = model.report("held", {.in_memory = {held}});
  CHECK(report.evaluation.metrics.rows == 2 && report.page.find("<html") != std::string::npos);

  const Attention attention = model.attention(texts[0]);
  CHECK(attention.weights.size() == 64 &&
        attention_page(attention, "mine").find("mine") != std::string::npos);
  const std::vector<Explanation> why = model.explain(texts, {.label = "a", .steps = 2});
  CHECK(why[0].words.size() == 2 && explanation_json(why[0]).find("baseline_score") != std::string::npos);
  CHECK(explanation_page(why, "mine").find("mine") != std::string::npos);
}

void make_models(const fs::path& stored, const fs::path& work) {
  const fs::path rows = stored / "tasks.jsonl";
  Listener listener;
  listener.stop_at = 2;
  TrainOptions options{.model = stored / "classes/base",
                       .data = {rows},
                       .valid = rows,
                       .test = rows,
                       .out = work / "model",
                       .table = {.text = {"text"}, .label = {"topic"}},
                       .limit = 32,
                       .max_steps = 4,
                       .eval_before = true,
                       .resume = true,
                       .runtime = kRuntime,
                       .observer = &listener};
  CHECK(!thrown<Interrupted>([&] { train(options); }).empty());
  listener.stop_at = -1;
  const TrainResult t = train(options);
  CHECK(t.base_model == options.model && t.rows == 32 && t.steps == 4 && t.tokens > 0 && t.train_seconds > 0);
  CHECK(t.loss > 0 && t.best_step > 0 && !t.stopped_early && t.truncated_rows == 0 && t.ranks == 1);
  CHECK(t.validation && t.before && t.training && t.training_before && t.test && t.bytes_sent_a_step == 0);
  CHECK(listener.validated == 4 && listener.said.find("resuming") != std::string::npos);

  const QuantizeResult q = quantize({.model = options.out,
                                     .valid = rows,
                                     .out = work / "int8",
                                     .budget = 100,
                                     .load = {.runtime = {.threads = 1}}});
  CHECK(q.metric == "accuracy" && q.dense_layers > 0 && q.float_layers.empty() && q.original_bytes > 0 &&
        q.bytes > 0);
  CHECK(q.tuning.agreement && q.held_out.largest_change < 0.1 && q.held_out.original.seconds > 0);
  CHECK(q.tuning.compressed.evaluation.metrics.rows + q.held_out.compressed.evaluation.metrics.rows == 120);

  const ConvertResult c =
      convert({.source = options.out, .target = work / "encoder", .encoder_only = true, .threads = 1});
  CHECK(!c.converted.empty() && c.texts > 0 && c.max_difference <= c.tolerance);
  CHECK(!c.left_out.at(0).name.empty() && !c.left_out[0].reason.empty());

  const AuditResult a = audit({.training = options, .folds = 2});
  const AuditedRow& row = a.rows.at(a.ranking.at(0));
  CHECK(a.task == Task::single_label && a.labels.size() == 3 && a.conflicts.empty() &&
        a.evaluation.metrics.rows == 32);
  CHECK(row.file == rows && row.line > 0 && !row.text.first.empty() && row.label_cells.size() == 1);
  CHECK(row.prediction.scores.size() == 3 && row.doubt > 0);

  const DistillResult d = distill(
      {.teacher = options.out,
       .training =
           {.data = {rows}, .valid = rows, .out = work / "student", .max_steps = 2, .runtime = kRuntime},
       .layers = 1});
  CHECK(d.training.steps == 2 && d.validation.agreement && !d.test &&
        d.student_parameters < d.teacher_parameters);

  options.data = {work / "absent.csv"};
  options.out = work / "none";
  CHECK(thrown<InputError>([&] { train(options); }).find("absent.csv") != std::string::npos);
  CHECK(thrown<std::runtime_error>([] { throw Interrupted(std::string("mine")); }) == "mine");
}

}  // namespace

int main(int count, char** words) try {
  CHECK(count == 3);
  fs::remove_all(words[2]);
  fs::create_directories(words[2]);
  check_aggregates();
  use_the_system();
  read_and_tokenize(words[1]);
  use_a_model(words[1]);
  make_models(words[1], words[2]);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

#include "tamis/model.hpp"

#include <algorithm>
#include <mutex>

#include "api/runtime.hpp"
#include "base/notes.hpp"
#include "infer/cascade.hpp"
#include "infer/inspect.hpp"
#include "infer/quantization.hpp"
#include "infer/scoring.hpp"
#include "model/weights.hpp"
#include "report/report.hpp"

namespace tamis {
namespace {

ModelInfo describe(const infer::OpenedModel& opened) {
  const model::Source& source = opened.source;
  const std::vector<model::DenseEntries>& dense = opened.network.tensors().dense_layers();
  const model::Config& config = source.config;
  const model::Settings& settings = source.settings;
  return {.folder = source.folder,
          .commit = source.commit,
          .family = std::string(source.family->model_type),
          .layers = static_cast<int>(config.layers),
          .hidden_size = static_cast<int>(config.hidden),
          .attention_heads = static_cast<int>(config.heads),
          .vocabulary_size = static_cast<int>(config.vocabulary),
          .length_limit = static_cast<int>(config.length_limit()),
          .max_length = opened.fit.max_length,
          .long_text = opened.fit.policy,
          .max_windows = opened.fit.max_windows,
          .parameters = count_parameters(opened.network),
          .head = std::string(settings.head ? model::name_of(*settings.head) : ""),
          .task = settings.task,
          .labels = settings.labels,
          .base_model = settings.base_model,
          .base_commit = settings.base_commit,
          .text_columns = settings.text_columns,
          .label_columns = settings.label_columns,
          .temperature = settings.temperature,
          .thresholds = settings.thresholds,
          .dense_layers = static_cast<int>(dense.size()),
          .int8_layers = static_cast<int>(std::ranges::count_if(
              dense, [](const model::DenseEntries& layer) { return layer.weight->stored_in_int8; }))};
}

}  // namespace

namespace api {

// One model, or a cascade's two.
class Members {
 public:
  Members(const std::string& name, const LoadOptions& options) : name_(name) {
    if (!model::is_cascade(name)) {
      single_.emplace(name, options);
      return;
    }
    // The report bears this name.
    cascade.emplace(model::read_cascade_config(name), options).large().source.name = name;
  }

  // The one whose labels and settings count.
  infer::OpenedModel& main() { return cascade ? cascade->large() : single_.value(); }

  ModelInfo info() {
    ModelInfo info = describe(main());
    if (!cascade) return info;
    info.folder = name_;
    info.cascade = cascade->info();
    return info;
  }

  // `result` ends the sentence "its two models have different ...".
  infer::OpenedModel& only(const char* result) {
    if (cascade) {
      refuse("{}: is a cascade, and its two models have different {}; give {} or {}", name_, result,
             cascade->info().small.string(), cascade->info().large.string());
    }
    return main();
  }

  std::optional<infer::Cascade> cascade;

 private:
  std::string name_;
  std::optional<infer::OpenedModel> single_;
};

}  // namespace api

struct Model::State {
  State(const std::string& name, const LoadOptions& options)
      : runtime(options.runtime, options.observer),
        members(name, options),
        model(members.main()),
        info(members.info()),
        tape(*runtime.backend),
        explaining(*runtime.backend) {
    const Precision precision = options.runtime.precision;
    explaining.fast = precision == Precision::automatic || precision == Precision::int8;
    load(model, options);
    if (members.cascade) load(members.cascade->small(), options);
  }

  void load(infer::OpenedModel& opened, const LoadOptions& options) const {
    const Precision precision = options.runtime.precision;
    if (precision == Precision::f32) opened.source.require_float("run with @precision f32");
    if (precision == Precision::bf16) opened.source.require_float("run with @precision bf16");
    if (precision == Precision::int16) opened.source.require_float("run with @precision int16");
    opened.load(*runtime.backend);
    if (precision != Precision::int8 || opened.source.checkpoint.is_int8()) return;
    infer::quantize_unmeasured(opened, tape, runtime.pool);
    note(options.observer,
         "quantized to int8 with no check of its accuracy; `tamis quantize` measures the loss, and saves a "
         "folder that starts at once");
  }

  std::vector<float> logits(const infer::TokenRows& rows, Observer* observer) const {
    const std::lock_guard lock(turn);
    return model.logits(tape, rows, observer);
  }

  infer::Cascade::Answers answer(const infer::Cascade& cascade, std::span<const Text> texts,
                                 Observer* observer) const {
    const std::lock_guard lock(turn);
    return cascade.answer(tape, texts, runtime.pool, observer);
  }

  struct Judged {
    infer::LabelledRows rows;
    std::vector<float> logits;
    Evaluation evaluation;
  };

  Judged judge(const fs::path& file, const TableOptions& table, Observer* observer) const {
    data::Dataset read = infer::read_labelled_file(file, table, model.source.settings, observer);
    Judged judged{model.labelled(read, runtime.pool, observer)};
    if (members.cascade) {
      infer::Cascade::Answers answers = answer(*members.cascade, read.texts, observer);
      judged.evaluation = members.cascade->evaluate(answers, judged.rows, observer);
      judged.logits = std::move(answers.logits);
    } else {
      judged.logits = logits(judged.rows.tokens, observer);
      judged.evaluation = infer::evaluate_logits(judged.logits, judged.rows, model.source.settings, observer);
    }
    judged.rows.source = std::move(read);
    return judged;
  }

  // The caller has the turn.
  infer::OpenedModel& answering(const Text& text) const {
    std::optional<infer::Cascade>& cascade = members.cascade;
    if (!cascade || cascade->hands_on(cascade->attempt(tape, {&text, 1}, runtime.pool, nullptr).margins[0]))
      return model;
    return cascade->small();
  }

  mutable Runtime runtime;
  mutable api::Members members;
  infer::OpenedModel& model;
  ModelInfo info;
  // One call keeps every core busy, so callers take turns with one set of activations.
  mutable std::mutex turn;
  mutable Tape tape;
  mutable Tape explaining;
};

Model::Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Model Model::load(const std::string& model, const LoadOptions& options) {
  return Model(std::make_shared<const State>(model, options));
}

const ModelInfo& Model::info() const { return state_->info; }

void Model::require_classifier() const { state_->model.source.require_classifier(); }

std::vector<Prediction> Model::predict(std::span<const Text> texts) const {
  require_classifier();
  if (const std::optional<infer::Cascade>& cascade = state_->members.cascade) {
    const infer::Cascade::Answers answers = state_->answer(*cascade, texts, nullptr);
    std::vector<Prediction> predictions = state_->model.decide(answers.logits, info().temperature);
    for (std::size_t row = 0; row < texts.size(); ++row) {
      predictions[row].truncated = answers.truncated[row];
      predictions[row].handed_on = answers.handed_on[row];
    }
    return predictions;
  }
  const infer::TokenRows rows = state_->model.tokenize(texts, state_->runtime.pool);
  std::vector<Prediction> predictions =
      state_->model.decide(state_->logits(rows, nullptr), info().temperature);
  for (std::size_t row = 0; row < rows.size(); ++row) predictions[row].truncated = rows.truncated(row);
  return predictions;
}

std::vector<Embedding> Model::embed(std::span<const Text> texts, Pooling pooling) const {
  const infer::TokenRows rows = state_->members.only("embeddings").tokenize(texts, state_->runtime.pool);
  const std::lock_guard lock(state_->turn);
  std::vector<Embedding> embeddings =
      infer::compute_embeddings(state_->model.network, state_->tape, rows, pooling);
  for (const Embedding& embedding : embeddings) state_->model.require_finite(embedding.values);
  return embeddings;
}

Evaluation Model::evaluate(const std::filesystem::path& file, const TableOptions& table,
                           Observer* observer) const {
  require_classifier();
  return state_->judge(file, table, observer).evaluation;
}

Attention Model::attention(const Text& text) const {
  const std::lock_guard lock(state_->turn);
  return infer::compute_attention(state_->members.only("attention"), *state_->runtime.backend, text);
}

std::vector<Explanation> Model::explain(std::span<const Text> texts, const ExplainOptions& options) const {
  require_classifier();
  infer::check_explain_options(state_->model, options);
  std::vector<Explanation> explanations;
  for (const Text& text : texts) {
    const std::lock_guard lock(state_->turn);
    infer::OpenedModel& opened = state_->answering(text);
    model::keep_float_weights(opened.network, opened.source.checkpoint);
    explanations.push_back(infer::explain(opened, state_->explaining, text, options));
    if (options.observer != nullptr)
      options.observer->on_scoring({std::ssize(explanations), std::ssize(texts)});
  }
  return explanations;
}

Report Model::report(const std::filesystem::path& file, const TableOptions& table, Observer* observer) const {
  require_classifier();
  const model::Source& source = state_->model.source;
  const auto [rows, logits, evaluation] = state_->judge(file, table, observer);
  return {evaluation, report::report_page(source, report::Judged{rows, logits, evaluation, table.by},
                                          report::read_log(source.folder))};
}

ModelInfo describe_model(const std::string& model, const LoadOptions& options) {
  return api::Members(model, options).info();
}

}  // namespace tamis

#include "tamis/model.hpp"

#include <algorithm>
#include <mutex>

#include "api/runtime.hpp"
#include "base/notes.hpp"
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

struct Model::State {
  State(const std::string& name, const LoadOptions& options)
      : runtime(options.runtime, options.observer),
        model(name, options),
        info(describe(model)),
        tape(*runtime.backend),
        explaining(*runtime.backend) {
    const Precision precision = options.runtime.precision;
    explaining.fast = precision == Precision::automatic || precision == Precision::int8;
    if (precision == Precision::f32) model.source.require_float("run with @precision f32");
    if (precision == Precision::bf16) model.source.require_float("run with @precision bf16");
    if (precision == Precision::int16) model.source.require_float("run with @precision int16");
    model.load(*runtime.backend);
    if (precision != Precision::int8 || model.source.checkpoint.is_int8()) return;
    infer::quantize_unmeasured(model, tape, runtime.pool);
    note(options.observer,
         "quantized to int8 with no check of its accuracy; `tamis quantize` measures the loss, and saves a "
         "folder that starts at once");
  }

  std::vector<float> logits(const infer::TokenRows& rows, Observer* observer) const {
    const std::lock_guard lock(turn);
    return model.logits(tape, rows, observer);
  }

  mutable Runtime runtime;
  mutable infer::OpenedModel model;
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
  const infer::TokenRows rows = state_->model.tokenize(texts, state_->runtime.pool);
  std::vector<Prediction> predictions =
      state_->model.decide(state_->logits(rows, nullptr), info().temperature);
  for (std::size_t row = 0; row < rows.size(); ++row) predictions[row].truncated = rows.truncated(row);
  return predictions;
}

std::vector<Embedding> Model::embed(std::span<const Text> texts, Pooling pooling) const {
  const infer::TokenRows rows = state_->model.tokenize(texts, state_->runtime.pool);
  const std::lock_guard lock(state_->turn);
  std::vector<Embedding> embeddings =
      infer::compute_embeddings(state_->model.network, state_->tape, rows, pooling);
  for (const Embedding& embedding : embeddings) state_->model.require_finite(embedding.values);
  return embeddings;
}

Evaluation Model::evaluate(const std::filesystem::path& file, const TableOptions& table,
                           Observer* observer) const {
  require_classifier();
  const model::Settings& settings = state_->model.source.settings;
  const infer::LabelledRows rows = state_->model.labelled(
      infer::read_labelled_file(file, table, settings, observer), state_->runtime.pool, observer);
  return infer::evaluate_logits(state_->logits(rows.tokens, observer), rows, settings, observer);
}

Attention Model::attention(const Text& text) const {
  const std::lock_guard lock(state_->turn);
  return infer::compute_attention(state_->model, *state_->runtime.backend, text);
}

std::vector<Explanation> Model::explain(std::span<const Text> texts, const ExplainOptions& options) const {
  require_classifier();
  infer::OpenedModel& opened = state_->model;
  infer::check_explain_options(opened, options);
  std::vector<Explanation> explanations;
  for (const Text& text : texts) {
    const std::lock_guard lock(state_->turn);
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
  data::Dataset read = infer::read_labelled_file(file, table, source.settings, observer);
  infer::LabelledRows rows = state_->model.labelled(read, state_->runtime.pool, observer);
  rows.source = std::move(read);
  const std::vector<float> logits = state_->logits(rows.tokens, observer);
  const Evaluation evaluation = infer::evaluate_logits(logits, rows, source.settings, observer);
  return {evaluation, report::report_page(source, report::Judged{rows, logits, evaluation, table.by},
                                          report::read_log(source.folder))};
}

ModelInfo describe_model(const std::string& model, const LoadOptions& options) {
  return describe(infer::OpenedModel(model, options));
}

}  // namespace tamis

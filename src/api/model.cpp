#include "tamis/model.hpp"

#include <mutex>

#include "api/runtime.hpp"
#include "base/errors.hpp"
#include "infer/evaluation.hpp"
#include "infer/scoring.hpp"
#include "metrics/decision.hpp"
#include "model/weights.hpp"

namespace tamis {

// A model whose files are open and checked, but whose weights have not been read.
struct OpenedModel {
  OpenedModel(const std::string& name, const LoadOptions& options)
      : source(model::open_source(name, options.revision, options.observer)),
        fit(source.fit(options.max_length, options.long_text)),
        network(*source.family, source.config, source.settings.head, source.settings.outputs()) {
    bind_weights(network, source.checkpoint);
  }

  ModelInfo describe() const {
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
            .max_length = fit.max_length,
            .long_text = fit.policy,
            .max_windows = fit.max_windows,
            .parameters = count_parameters(network),
            .head = std::string(settings.head ? model::name_of(*settings.head) : ""),
            .task = settings.task,
            .labels = settings.labels,
            .base_model = settings.base_model,
            .base_commit = settings.base_commit,
            .text_columns = settings.text_columns,
            .label_columns = settings.label_columns,
            .temperature = settings.temperature,
            .thresholds = settings.thresholds};
  }

  model::Source source;
  text::Fit fit;
  model::Network network;
};

struct Model::State {
  State(const std::string& name, const LoadOptions& options)
      : runtime(options.runtime), model(name, options), info(model.describe()), tape(*runtime.backend) {
    load_weights(model.network, model.source.checkpoint, *runtime.backend);
  }

  infer::TokenRows tokenize(std::span<const Text> texts) const {
    return {texts, model.source, model.fit, runtime.pool};
  }

  std::vector<float> logits(const infer::TokenRows& rows, Observer* observer) const {
    const std::lock_guard lock(turn);
    std::vector<float> result = infer::compute_logits(model.network, tape, rows, observer);
    require_finite(result);
    return result;
  }

  void require_finite(std::span<const float> values) const {
    if (!infer::all_finite(values))
      refuse("{}: gives NaN or infinity, so its weights are damaged", model.source.name);
  }

  mutable Runtime runtime;
  OpenedModel model;
  ModelInfo info;
  // One call keeps every core busy, so callers take turns with one set of activations.
  mutable std::mutex turn;
  mutable Tape tape;
};

Model::Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Model Model::load(const std::string& model, const LoadOptions& options) {
  return Model(std::make_shared<const State>(model, options));
}

const ModelInfo& Model::info() const { return state_->info; }

void Model::require_classifier() const {
  if (!info().head.empty()) return;
  refuse("{}: has no classifier head; fine-tune it with `tamis train`, or use `tamis embed`",
         state_->model.source.name);
}

std::vector<Prediction> Model::predict(std::span<const Text> texts) const {
  require_classifier();
  const model::Settings& settings = state_->model.source.settings;
  const metrics::DecisionRule rule{settings.task, settings.labels.size(), settings.temperature,
                                   settings.thresholds};
  const infer::TokenRows rows = state_->tokenize(texts);
  const std::vector<float> logits = state_->logits(rows, nullptr);
  const auto outputs = static_cast<std::size_t>(settings.outputs());
  std::vector<Prediction> predictions(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    predictions[row] = metrics::decide(std::span(logits).subspan(row * outputs, outputs), rule);
    predictions[row].truncated = rows.truncated(row);
  }
  return predictions;
}

std::vector<Embedding> Model::embed(std::span<const Text> texts, Pooling pooling) const {
  const infer::TokenRows rows = state_->tokenize(texts);
  const std::lock_guard lock(state_->turn);
  std::vector<Embedding> embeddings =
      infer::compute_embeddings(state_->model.network, state_->tape, rows, pooling);
  for (const Embedding& embedding : embeddings) state_->require_finite(embedding.values);
  return embeddings;
}

Evaluation Model::evaluate(const std::filesystem::path& file, const TableOptions& table,
                           Observer* observer) const {
  require_classifier();
  const model::Settings& settings = state_->model.source.settings;
  const data::Dataset dataset = infer::read_labelled_file(file, table, settings, observer);
  data::Targets targets = data::encode_labels(dataset, infer::label_set(settings), observer);
  const infer::LabelledRows rows{state_->tokenize(dataset.texts), std::move(targets), dataset.by};
  return infer::evaluate_logits(state_->logits(rows.tokens, observer), rows, settings, observer);
}

ModelInfo describe_model(const std::string& model, const LoadOptions& options) {
  return OpenedModel(model, options).describe();
}

}  // namespace tamis

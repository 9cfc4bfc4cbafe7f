// A Model's calls on texts. Those on labelled files are in judging.cpp.
#include "tamis/model.hpp"

#include "api/engine.hpp"
#include "base/errors.hpp"
#include "infer/inspect.hpp"
#include "infer/scoring.hpp"
#include "infer/selection.hpp"
#include "model/folder_stamp.hpp"
#include "model/weights.hpp"

namespace tamis {

std::vector<Prediction> Model::State::predict(std::span<const Text> texts) const {
  const infer::Outputs outputs = answer(texts, nullptr);
  std::vector<Prediction> predictions(texts.size());
  for (std::size_t row = 0; row < texts.size(); ++row)
    predictions[row] = outputs.prediction(row, settings(), texts[row].first);
  return predictions;
}

Model::Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Model Model::load(const std::string& model, const LoadOptions& options) {
  const model::FolderStamp stamp(model);
  const auto engine = std::make_shared<api::Engine>(model, options);
  // Each member is whole by itself, but they could come from two saves.
  if (engine->members.cascade && stamp.changed()) fail_changed(model);
  return Model(std::make_shared<const State>(State{engine, engine->members.info()}));
}

const ModelInfo& Model::info() const { return state_->info; }

void Model::check_files() const {
  api::Engine& engine = *state_->engine;
  model::check_files(engine.model.network);
  if (engine.members.cascade) model::check_files(engine.members.cascade->small().network);
}

Model Model::with_classes(const ZeroShotOptions& options) const {
  api::Engine& engine = *state_->engine;
  const std::lock_guard lock(engine.turn);
  const infer::ZeroShot classes(engine.members.only("answers"), options, engine.tape, engine.runtime.pool);
  ModelInfo changed = info();
  changed.head = "zero-shot";
  changed.task = classes.settings().task;
  changed.labels = classes.settings().labels;
  changed.text_columns = changed.label_columns = {};
  changed.temperature = 1;
  changed.bare_score = false;
  changed.max_length = engine.model.fit.max_length;
  changed.abstention.reset();
  return Model(std::make_shared<const State>(State{state_->engine, std::move(changed), classes}));
}

void Model::require_classifier() const {
  if (!state_->settings().head) state_->engine->model.source.require_classifier();
}

std::vector<Prediction> Model::predict(std::span<const Text> texts) const {
  require_classifier();
  const std::lock_guard lock(state_->engine->turn);
  check_files();
  return state_->predict(texts);
}

std::vector<Embedding> Model::embed(std::span<const Text> texts, Pooling pooling,
                                    const Prompt& prompt) const {
  api::Engine& engine = *state_->engine;
  engine.members.only("embeddings");
  const infer::Embedder& embedder = *engine.members.embedder;
  const infer::TokenRows rows = embedder.tokenize(texts, pooling, prompt, engine.runtime.pool);
  const std::lock_guard lock(engine.turn);
  check_files();
  return embedder.embed(engine.tape, rows, pooling, prompt);
}

Text Model::prompted(const Text& text, const Prompt& prompt) const {
  api::Members& members = state_->engine->members;
  members.only("embeddings");
  return members.embedder->prompted(text, Pooling::automatic, prompt);
}

std::vector<SelectedRow> Model::select(std::span<const Text> texts, const SelectOptions& options) const {
  api::Engine& engine = *state_->engine;
  infer::Predictor predictor;
  if (state_->settings().head && !state_->settings().is_tagger())
    predictor = std::bind_front(&State::predict, state_);
  const std::lock_guard lock(engine.turn);
  return infer::select_rows(texts, options, predictor, state_->settings(), engine.model, engine.tape,
                            engine.runtime.pool);
}

Attention Model::attention(const Text& text) const {
  api::Engine& engine = *state_->engine;
  const std::lock_guard lock(engine.turn);
  return infer::compute_attention(engine.members.only("attention"), *engine.runtime.backend, text);
}

std::vector<Explanation> Model::explain(std::span<const Text> texts, const ExplainOptions& options) const {
  api::Engine& engine = *state_->engine;
  if (state_->zero_shot)
    refuse("a zero-shot answer cannot be explained; train a model with @classes, and explain that");
  engine.model.source.require_classifier();
  engine.model.source.refuse_tagger("explain");
  infer::check_explain_options(engine.model, options);
  std::vector<Explanation> explanations;
  for (const Text& text : texts) {
    const std::lock_guard lock(engine.turn);
    infer::OpenedModel& opened = engine.answering(text);
    model::keep_float_weights(opened.network);
    explanations.push_back(infer::explain(opened, engine.explaining, text, options));
    if (options.observer != nullptr)
      options.observer->on_scoring({std::ssize(explanations), std::ssize(texts)});
  }
  return explanations;
}

ModelInfo describe_model(const std::string& model, const LoadOptions& options) {
  return api::Members(model, options).info();
}

}  // namespace tamis

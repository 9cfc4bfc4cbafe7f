#include "infer/opened_model.hpp"

#include "base/errors.hpp"
#include "infer/scoring.hpp"
#include "model/weights.hpp"

namespace tamis::infer {

OpenedModel::OpenedModel(const std::string& name, const LoadOptions& options)
    : OpenedModel(model::open_source(name, options.revision, options.observer, {},
                                     {.task = options.task, .takes_modules = true}),
                  options) {}

OpenedModel::OpenedModel(model::Source opened, const LoadOptions& options)
    : source(std::move(opened)),
      fit(source.fit(options.max_length, options.long_text, options.max_windows)),
      network(*source.family, source.config, source.settings.head, source.settings.outputs(),
              source.settings.is_tagger()) {
  bind_weights(network, source.checkpoint);
}

OpenedModel& OpenedModel::load(Backend& backend) {
  if (!loaded) load_weights(network, source.checkpoint, backend);
  loaded = true;
  return *this;
}

LabelledRows OpenedModel::labelled(const data::Dataset& rows, ThreadPool& pool, Observer* observer) const {
  return tokenize_labelled(rows, tasks::encode_labels(rows, label_set(source.settings), observer), source,
                           head_fit(), pool, observer);
}

Stored<float> OpenedModel::logits(Tape& tape, const TokenRows& rows, Observer* observer) const {
  Stored<float> result = compute_logits(network, tape, rows, observer);
  require_finite(result);
  return result;
}

void OpenedModel::refuse_weights() const {
  refuse("{}: gives NaN or infinity, so its weights are damaged", source.name);
}

Prediction OpenedModel::decide(std::span<const float> row_logits, double temperature) const {
  return tasks::decide(row_logits, {source.settings.task, temperature, source.settings.thresholds});
}

}  // namespace tamis::infer

#include "infer/opened_model.hpp"

#include "base/errors.hpp"
#include "infer/scoring.hpp"
#include "model/weights.hpp"

namespace tamis::infer {

OpenedModel::OpenedModel(const std::string& name, const LoadOptions& options)
    : OpenedModel(model::open_source(name, options.revision, options.observer), options) {}

OpenedModel::OpenedModel(model::Source opened, const LoadOptions& options)
    : source(std::move(opened)),
      fit(source.fit(options.max_length, options.long_text)),
      network(*source.family, source.config, source.settings.head, source.settings.outputs()) {
  bind_weights(network, source.checkpoint);
}

OpenedModel& OpenedModel::load(Backend& backend) {
  if (!loaded) load_weights(network, source.checkpoint, backend);
  loaded = true;
  return *this;
}

LabelledRows OpenedModel::labelled(const data::Dataset& rows, ThreadPool& pool, Observer* observer) const {
  return tokenize_labelled(rows, tasks::encode_labels(rows, label_set(source.settings), observer), source,
                           fit, pool);
}

std::vector<float> OpenedModel::logits(Tape& tape, const TokenRows& rows, Observer* observer) const {
  std::vector<float> result = compute_logits(network, tape, rows, observer);
  require_finite(result);
  return result;
}

void OpenedModel::require_finite(std::span<const float> values) const {
  if (!all_finite(values)) refuse("{}: gives NaN or infinity, so its weights are damaged", source.name);
}

std::vector<Prediction> OpenedModel::decide(std::span<const float> all_logits, double temperature) const {
  const model::Settings& settings = source.settings;
  const tasks::DecisionRule rule{settings.task, temperature, settings.thresholds};
  const auto outputs = static_cast<std::size_t>(settings.outputs());
  std::vector<Prediction> predictions(all_logits.size() / outputs);
  for (std::size_t row = 0; row < predictions.size(); ++row)
    predictions[row] = tasks::decide(all_logits.subspan(row * outputs, outputs), rule);
  return predictions;
}

}  // namespace tamis::infer

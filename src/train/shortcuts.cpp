#include "train/shortcuts.hpp"

#include <algorithm>

#include "infer/scoring.hpp"
#include "model/int8_weights.hpp"
#include "model/weights.hpp"

namespace tamis::training {

Forecaster::Forecaster(model::Network& network, Tape& tape) : network_(network), tape_(tape) {
  for (const model::DenseEntries& layer : network.tensors().dense_layers()) {
    Int8Weight& copy = copies_.emplace_back(model::allocate_int8(network, layer));
    copy.bias = layer.bias->parameter.value;
    // A forecast needs only to tell easy rows from hard ones, so it does without smoothing.
    copy.input_shift = copy.input_scale = {};
    if (!layer.weight->parameter.trainable())
      tape.backend().quantize({model::read_stored(*layer.weight, tape.arena()), copy});
  }
}

std::vector<float> Forecaster::logits(const infer::TokenRows& rows) {
  const std::vector<model::DenseEntries>& layers = network_.tensors().dense_layers();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    Parameter& weight = layers[i].weight->parameter;
    if (weight.trainable()) tape_.backend().quantize({weight.value, copies_[i]});
    weight.int8 = copies_[i];
  }
  std::vector<float> result = infer::compute_logits(network_, tape_, rows);
  for (const model::DenseEntries& layer : layers) layer.weight->parameter.int8 = {};
  return result;
}

std::vector<float> sample_rows(std::span<const double> sizes, double typical, RandomKey key) {
  // A forecast is some steps old and has no dropout, so no row may count for more than ten.
  const double least = std::clamp(2 / static_cast<double>(sizes.size()), 0.1, 1.0);
  std::vector<float> weights;
  // One draw for the batch: the number of rows picked then hardly varies.
  double credit = key.uniform();
  for (const double size : sizes) {
    const double chance = size < typical ? std::max(size / typical, least) : 1;
    credit += chance;
    weights.push_back(credit >= 1 ? static_cast<float>(1 / chance) : 0);
    if (credit >= 1) credit -= 1;
  }
  return weights;
}

Index lowest_learning_level(Index steps_taken, Index steps, Index layers) {
  return std::min(steps_taken * (layers + 1) / steps, layers * 3 / 4 + 1);
}

}  // namespace tamis::training

#include "model/post_norm_encoder.hpp"

#include "base/joined.hpp"

namespace tamis::model {

PostNormEncoder::PostNormEncoder(TensorTable& tensors, const Config& config) : config_(config) {
  const Index width = config.embedding_width > 0 ? config.embedding_width : config.hidden;
  tensors.enter({.level = 0});
  words_ = tensors.table("embeddings.word_embeddings", Role::vocabulary, config.vocabulary, width);
  if (config.absolute_positions)
    positions_ = tensors.table("embeddings.position_embeddings", Role::table, config.positions, width);
  if (config.token_types > 0)
    types_ = tensors.table("embeddings.token_type_embeddings", Role::table, config.token_types, width);
  embedding_norm_ = tensors.norm("embeddings.LayerNorm", width, config.epsilon);
}

void PostNormEncoder::declare_layers(TensorTable& tensors, const PostNormLayout& layout) {
  attention_output_dropout_ = layout.dropout_after_attention ? config_.dropout : 0;
  const Index width = config_.hidden;
  for (Index number = 0; number < config_.layers; ++number) {
    const auto name = [&](std::string_view part) { return joined(layout.layers, '.', number, '.', part); };
    tensors.enter({.level = number + 1});
    Layer& layer = layers_.emplace_back();
    if (number + 1 == config_.layers) {
      layer.query = tensors.dense({name(layout.query)}, width, width);
      layer.projections = tensors.dense({name(layout.key), name(layout.value)}, width, width);
    } else {
      layer.projections =
          tensors.dense({name(layout.query), name(layout.key), name(layout.value)}, width, width);
    }
    layer.attention_output = tensors.dense({name(layout.attention_output)}, width, width);
    layer.attention_norm = tensors.norm(name(layout.attention_norm), width, config_.epsilon);
    layer.expand = tensors.dense({name(layout.expand)}, config_.intermediate, width);
    layer.contract = tensors.dense({name(layout.contract)}, width, config_.intermediate);
    layer.output_norm = tensors.norm(name(layout.output_norm), width, config_.epsilon);
  }
}

Tensor PostNormEncoder::embed(Tape& tape, const PackedBatch& batch) const {
  using By = nn::Lookup::By;
  const Tensor sum =
      nn::embed(tape, batch,
                {{words_, By::id, config_.padding_id},
                 {positions_, By::position, config_.positions_follow_padding ? config_.padding_id : -1},
                 {types_, By::type}});
  const Tensor normalized = nn::layer_norm(tape, sum, embedding_norm_);
  return nn::dropout(tape, normalized, tape.dropout(config_.dropout, batch.tokens()));
}

Tensor PostNormEncoder::layer(Tape& tape, const PackedBatch& batch, Index number, const Tensor& input) const {
  return run_layer(tape, batch, layers_[number], input, /*firsts_only=*/false);
}

Tensor PostNormEncoder::layer_of_firsts(Tape& tape, const PackedBatch& batch, Index number,
                                        const Tensor& input) const {
  return run_layer(tape, batch, layers_[number], input, /*firsts_only=*/true);
}

// With `firsts_only`, the other tokens give their keys and values and go no further.
Tensor PostNormEncoder::run_layer(Tape& tape, const PackedBatch& batch, const Layer& layer,
                                  const Tensor& input, bool firsts_only) const {
  const Sequences rows = firsts_only ? batch.firsts() : batch.tokens();
  const Tensor kept = firsts_only ? nn::first_tokens(tape, input, batch) : input;
  const Tensor query = layer.query.weight != nullptr ? nn::linear(tape, kept, layer.query) : Tensor();
  const nn::AttentionSettings settings{rows, batch.tokens(), config_.heads,
                                       tape.dropout(config_.attention_dropout, rows),
                                       positions(tape, batch, layer)};
  const Tensor context = nn::attention(tape, nn::linear(tape, input, layer.projections), query, settings);
  const Tensor attended =
      nn::add_norm(tape, nn::linear(tape, context, layer.attention_output),
                   tape.dropout(attention_output_dropout_, rows), kept, layer.attention_norm);
  const Tensor expanded = nn::linear(tape, attended, layer.expand, config_.activation);
  return nn::add_norm(tape, nn::linear(tape, expanded, layer.contract), tape.dropout(config_.dropout, rows),
                      attended, layer.output_norm);
}

}  // namespace tamis::model

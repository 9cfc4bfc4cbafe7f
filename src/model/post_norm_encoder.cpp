#include "model/post_norm_encoder.hpp"

#include "base/joined.hpp"

namespace tamis::model {
namespace {

struct Layer {
  Dense projections;  // queries, keys and values; without the queries if those have `query`
  Dense query;
  Dense attention_output;
  Norm attention_norm;
  Dense expand;
  Dense contract;
  Norm output_norm;
};

Layer declare_layer(TensorTable& tensors, const Config& config, const PostNormLayout& layout, Index number) {
  const auto name = [&](std::string_view part) { return joined(layout.layers, '.', number, '.', part); };
  const Index width = config.hidden;
  tensors.enter({.level = number + 1});
  Layer layer;
  if (number + 1 == config.layers) {
    layer.query = tensors.dense({name(layout.query)}, width, width);
    layer.projections = tensors.dense({name(layout.key), name(layout.value)}, width, width);
  } else {
    layer.projections =
        tensors.dense({name(layout.query), name(layout.key), name(layout.value)}, width, width);
  }
  layer.attention_output = tensors.dense({name(layout.attention_output)}, width, width);
  layer.attention_norm = tensors.norm(name(layout.attention_norm), width, config.epsilon);
  layer.expand = tensors.dense({name(layout.expand)}, config.intermediate, width);
  layer.contract = tensors.dense({name(layout.contract)}, width, config.intermediate);
  layer.output_norm = tensors.norm(name(layout.output_norm), width, config.epsilon);
  return layer;
}

class PostNormEncoder final : public Encoder {
 public:
  PostNormEncoder(TensorTable& tensors, const Config& config, const PostNormLayout& layout)
      : config_(config), attention_output_dropout_(layout.dropout_after_attention ? config.dropout : 0) {
    tensors.enter({.level = 0});
    words_ = tensors.table("embeddings.word_embeddings", Role::vocabulary, config.vocabulary, config.hidden);
    positions_ =
        tensors.table("embeddings.position_embeddings", Role::table, config.positions, config.hidden);
    if (config.token_types > 0) {
      types_ =
          tensors.table("embeddings.token_type_embeddings", Role::table, config.token_types, config.hidden);
    }
    embedding_norm_ = tensors.norm("embeddings.LayerNorm", config.hidden, config.epsilon);
    for (Index i = 0; i < config.layers; ++i) layers_.push_back(declare_layer(tensors, config, layout, i));
  }

  Tensor embed(Tape& tape, const PackedBatch& batch) const override {
    using By = nn::Lookup::By;
    const Tensor sum =
        nn::embed(tape, batch,
                  {{words_, By::id, config_.padding_id},
                   {positions_, By::position, config_.positions_follow_padding ? config_.padding_id : -1},
                   {types_, By::type}});
    const Tensor normalized = nn::layer_norm(tape, sum, embedding_norm_);
    return nn::dropout(tape, normalized, tape.dropout(config_.dropout, batch.tokens()));
  }

  Tensor layer(Tape& tape, const PackedBatch& batch, Index number, const Tensor& input) const override {
    return run_layer(tape, batch, layers_[number], input, /*firsts_only=*/false);
  }

  Tensor layer_of_firsts(Tape& tape, const PackedBatch& batch, Index number,
                         const Tensor& input) const override {
    return run_layer(tape, batch, layers_[number], input, /*firsts_only=*/true);
  }

 private:
  // With `firsts_only`, the other tokens give their keys and values and go no further.
  Tensor run_layer(Tape& tape, const PackedBatch& batch, const Layer& layer, const Tensor& input,
                   bool firsts_only) const {
    const Sequences rows = firsts_only ? batch.firsts() : batch.tokens();
    const Tensor kept = firsts_only ? nn::first_tokens(tape, input, batch) : input;
    const Tensor query = layer.query.weight != nullptr ? nn::linear(tape, kept, layer.query) : Tensor();
    const Tensor context =
        nn::attention(tape, nn::linear(tape, input, layer.projections), query,
                      {rows, batch.tokens(), config_.heads, tape.dropout(config_.attention_dropout, rows)});
    const Tensor attended =
        nn::add_norm(tape, nn::linear(tape, context, layer.attention_output),
                     tape.dropout(attention_output_dropout_, rows), kept, layer.attention_norm);
    const Tensor expanded = nn::linear(tape, attended, layer.expand, config_.activation);
    return nn::add_norm(tape, nn::linear(tape, expanded, layer.contract), tape.dropout(config_.dropout, rows),
                        attended, layer.output_norm);
  }

  Config config_;
  float attention_output_dropout_;
  const Parameter* words_ = nullptr;
  const Parameter* positions_ = nullptr;
  const Parameter* types_ = nullptr;
  Norm embedding_norm_;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Encoder> declare_post_norm_encoder(TensorTable& tensors, const Config& config,
                                                   const PostNormLayout& layout) {
  return std::make_unique<PostNormEncoder>(tensors, config, layout);
}

}  // namespace tamis::model

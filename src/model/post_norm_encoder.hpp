// The original transformer encoder: learned positions, and LayerNorm after each residual sum.
#pragma once

#include <vector>

#include "model/family.hpp"

namespace tamis::model {

// A family's names for the parts of a layer, which follow `layers` and the layer's number.
struct PostNormLayout {
  std::string_view layers;
  std::string_view query;
  std::string_view key;
  std::string_view value;
  std::string_view attention_output;
  std::string_view attention_norm;
  std::string_view expand;
  std::string_view contract;
  std::string_view output_norm;
  bool dropout_after_attention = true;
};

// A family with other positions or other embeddings derives from it.
class PostNormEncoder : public Encoder {
 public:
  // Declares the embeddings. A family's own tensors of that level follow, and then declare_layers().
  PostNormEncoder(TensorTable& tensors, const Config& config);
  void declare_layers(TensorTable& tensors, const PostNormLayout& layout);

  Tensor embed(Tape& tape, const PackedBatch& batch) const override;
  Tensor layer(Tape& tape, const PackedBatch& batch, Index number, const Tensor& input) const final;
  Tensor layer_of_firsts(Tape& tape, const PackedBatch& batch, Index number, const Tensor& input) const final;

 protected:
  struct Layer {
    Dense projections;  // queries, keys and values; without the queries if those have `query`
    Dense query;
    Dense attention_output;
    Norm attention_norm;
    Dense expand;
    Dense contract;
    Norm output_norm;
  };

  virtual nn::Positions positions(Tape& /*tape*/, const PackedBatch& /*batch*/,
                                  const Layer& /*layer*/) const {
    return {};
  }
  const Config& config() const { return config_; }

 private:
  Tensor run_layer(Tape& tape, const PackedBatch& batch, const Layer& layer, const Tensor& input,
                   bool firsts_only) const;

  Config config_;
  float attention_output_dropout_ = 0;
  const Parameter* words_ = nullptr;
  const Parameter* positions_ = nullptr;
  const Parameter* types_ = nullptr;
  Norm embedding_norm_;
  std::vector<Layer> layers_;
};

template <class Kind = PostNormEncoder>
std::unique_ptr<Encoder> declare_post_norm_encoder(TensorTable& tensors, const Config& config,
                                                   const PostNormLayout& layout) {
  auto encoder = std::make_unique<Kind>(tensors, config);
  encoder->declare_layers(tensors, layout);
  return encoder;
}

}  // namespace tamis::model

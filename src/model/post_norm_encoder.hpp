// The original transformer encoder: learned positions, and LayerNorm after each residual sum.
#pragma once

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

std::unique_ptr<Encoder> declare_post_norm_encoder(TensorTable& tensors, const Config& config,
                                                   const PostNormLayout& layout);

}  // namespace tamis::model

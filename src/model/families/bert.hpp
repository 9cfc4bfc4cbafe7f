// The parts of BERT that its descendants keep.
#pragma once

#include "model/post_norm_encoder.hpp"

namespace tamis::model {

inline constexpr PostNormLayout kBertLayout = {.layers = "encoder.layer",
                                               .query = "attention.self.query",
                                               .key = "attention.self.key",
                                               .value = "attention.self.value",
                                               .attention_output = "attention.output.dense",
                                               .attention_norm = "attention.output.LayerNorm",
                                               .expand = "intermediate.dense",
                                               .contract = "output.dense",
                                               .output_norm = "output.LayerNorm"};

// RoBERTa's, and with another activation ELECTRA's.
constexpr HeadLayout two_layer_head(op::Activation activation) {
  return {.dense = "classifier.dense",
          .activation = activation,
          .dropout_before_dense = true,
          .output = "classifier.out_proj"};
}

Config read_bert_config(const ConfigReader& reader);
std::unique_ptr<Encoder> declare_bert(TensorTable& tensors, const Config& config);

}  // namespace tamis::model

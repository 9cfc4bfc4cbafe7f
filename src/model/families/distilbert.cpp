// DistilBERT: no token types, no pooler, and no dropout on the attention's output.
#include "model/post_norm_encoder.hpp"

namespace tamis::model {
namespace {

Config read_distilbert_config(const ConfigReader& reader) {
  reader.require_off("sinusoidal_pos_embds");
  return {.layers = reader.size("n_layers", 6, 1024),
          .hidden = reader.size("dim", 768),
          .heads = reader.size("n_heads", 12),
          .intermediate = reader.size("hidden_dim", 3072),
          .vocabulary = reader.size("vocab_size", 30522, Index{1} << 24U),
          .positions = reader.size("max_position_embeddings", 512),
          .padding_id = reader.token_id("pad_token_id", 0),
          .epsilon = 1e-12F,
          .activation = reader.activation("activation"),
          .dropout = reader.fraction("dropout", 0.1F),
          .attention_dropout = reader.fraction("attention_dropout", 0.1F),
          .head_dropout = reader.fraction("seq_classif_dropout", 0.2F),
          .initial_deviation = reader.fraction("initializer_range", 0.02F),
          .token_head_dropout = reader.fraction("dropout", 0.1F)};
}

const PostNormLayout kDistilBertLayout = {.layers = "transformer.layer",
                                          .query = "attention.q_lin",
                                          .key = "attention.k_lin",
                                          .value = "attention.v_lin",
                                          .attention_output = "attention.out_lin",
                                          .attention_norm = "sa_layer_norm",
                                          .expand = "ffn.lin1",
                                          .contract = "ffn.lin2",
                                          .output_norm = "output_layer_norm",
                                          .dropout_after_attention = false};

std::unique_ptr<Encoder> declare_distilbert(TensorTable& tensors, const Config& config) {
  return declare_post_norm_encoder(tensors, config, kDistilBertLayout);
}

}  // namespace

extern const Family kDistilBert = {
    .model_type = "distilbert",
    .class_prefix = "DistilBert",
    .tensor_prefix = "distilbert.",
    .read_config = read_distilbert_config,
    .declare = declare_distilbert,
    .standard_head = {.dense = "pre_classifier", .activation = op::Activation::relu, .output = "classifier"},
    .layers_key = "n_layers"};

}  // namespace tamis::model

// BERT; MiniLM, which is a small one; and ERNIE, which is one under another name.
#include "model/families/bert.hpp"

namespace tamis::model {

Config read_bert_config(const ConfigReader& reader) {
  reader.require_off("is_decoder");
  reader.require_off("add_cross_attention");
  reader.require_value("position_embedding_type", "absolute");
  const float dropout = reader.fraction("hidden_dropout_prob", 0.1F);
  return {.layers = reader.size("num_hidden_layers", 12, 1024),
          .hidden = reader.size("hidden_size", 768),
          .heads = reader.size("num_attention_heads", 12),
          .intermediate = reader.size("intermediate_size", 3072),
          .vocabulary = reader.size("vocab_size", 30522, Index{1} << 24U),
          .positions = reader.size("max_position_embeddings", 512),
          .token_types = reader.size("type_vocab_size", 2, 256),
          .padding_id = reader.token_id("pad_token_id", 0),
          .epsilon = reader.fraction("layer_norm_eps", 1e-12F),
          .activation = reader.activation("hidden_act"),
          .dropout = dropout,
          .attention_dropout = reader.fraction("attention_probs_dropout_prob", 0.1F),
          .head_dropout = reader.fraction("classifier_dropout", dropout),
          .initial_deviation = reader.fraction("initializer_range", 0.02F)};
}

std::unique_ptr<Encoder> declare_bert(TensorTable& tensors, const Config& config) {
  return declare_post_norm_encoder(tensors, config, kBertLayout);
}

namespace {

Config read_ernie_config(const ConfigReader& reader) {
  reader.require_off("use_task_id");
  return read_bert_config(reader);
}

constexpr HeadLayout kPoolerHead = {.dense = "pooler.dense",
                                    .dense_in_encoder = true,
                                    .activation = op::Activation::tanh,
                                    .output = "classifier"};

}  // namespace

const Family kBert = {.model_type = "bert",
                      .class_prefix = "Bert",
                      .tensor_prefix = "bert.",
                      .read_config = read_bert_config,
                      .declare = declare_bert,
                      .standard_head = kPoolerHead,
                      .has_pooler = true};

extern const Family kErnie = {.model_type = "ernie",
                              .class_prefix = "Ernie",
                              .tensor_prefix = "ernie.",
                              .read_config = read_ernie_config,
                              .declare = declare_bert,
                              .standard_head = kPoolerHead,
                              .has_pooler = true};

}  // namespace tamis::model

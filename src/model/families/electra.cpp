// ELECTRA: BERT's layers over embeddings that may be narrower, under a head with GELU.
#include "model/families/bert.hpp"

namespace tamis::model {
namespace {

Config read_electra_config(const ConfigReader& reader) {
  Config config = read_bert_config(reader);
  config.hidden = reader.size("hidden_size", 256);
  config.heads = reader.size("num_attention_heads", 4);
  config.intermediate = reader.size("intermediate_size", 1024);
  config.embedding_width = reader.size("embedding_size", 128);
  return config;
}

class ElectraEncoder final : public PostNormEncoder {
 public:
  ElectraEncoder(TensorTable& tensors, const Config& config) : PostNormEncoder(tensors, config) {
    if (config.embedding_width != config.hidden)
      widen_ = tensors.dense({"embeddings_project"}, config.hidden, config.embedding_width);
  }

  Tensor embed(Tape& tape, const PackedBatch& batch) const override {
    Tensor embedded = PostNormEncoder::embed(tape, batch);
    if (widen_.weight != nullptr) embedded = nn::in_f32(tape, nn::linear(tape, embedded, widen_));
    return embedded;
  }

 private:
  Dense widen_;
};

std::unique_ptr<Encoder> declare_electra(TensorTable& tensors, const Config& config) {
  return declare_post_norm_encoder<ElectraEncoder>(tensors, config, kBertLayout);
}

}  // namespace

extern const Family kElectra = {.model_type = "electra",
                                .class_prefix = "Electra",
                                .tensor_prefix = "electra.",
                                .read_config = read_electra_config,
                                .declare = declare_electra,
                                .standard_head = two_layer_head(op::Activation::gelu)};

}  // namespace tamis::model

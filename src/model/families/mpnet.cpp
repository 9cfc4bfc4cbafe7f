// MPNet: RoBERTa's positions and head, and a bias by distance that all layers share.
#include <algorithm>
#include <cmath>

#include "model/families/bert.hpp"

namespace tamis::model {
namespace {

// transformers fixes these three, whatever config.json says.
constexpr int kMpnetBuckets = 32;
constexpr int kMpnetFarthest = 128;
constexpr int kMpnetPadding = 1;

Config read_mpnet_config(const ConfigReader& reader) {
  reader.require_number("relative_attention_num_buckets", kMpnetBuckets);
  reader.require_number("pad_token_id", kMpnetPadding);
  Config config = read_bert_config(reader);
  config.vocabulary = reader.size("vocab_size", 30527, Index{1} << 24U);
  config.token_types = 0;
  config.padding_id = kMpnetPadding;
  config.positions_follow_padding = true;
  config.head_dropout = config.dropout;
  return config;
}

// Half are for keys after the query. Of each half, eight hold one distance, and in the others it doubles with
// every second bucket.
std::vector<std::int32_t> mpnet_buckets() {
  constexpr int kSide = kMpnetBuckets / 2;
  constexpr int kExact = kSide / 2;
  std::vector<std::int32_t> buckets;
  for (int distance = -kMpnetFarthest; distance <= kMpnetFarthest; ++distance) {
    const int apart = std::abs(distance);
    const int bucket = apart < kExact ? apart : kExact + std::ilogb(apart * apart / (kExact * kExact));
    buckets.push_back(std::min(bucket, kSide - 1) + (distance > 0 ? kSide : 0));
  }
  return buckets;
}

class MpnetEncoder final : public PostNormEncoder {
 public:
  MpnetEncoder(TensorTable& tensors, const Config& config)
      : PostNormEncoder(tensors, config),
        bias_(tensors.table("encoder.relative_attention_bias", Role::table, kMpnetBuckets, config.heads)) {}

 private:
  nn::Positions positions(Tape& tape, const PackedBatch& /*batch*/, const Layer& /*layer*/) const override {
    return {.buckets = {buckets_}, .bias = nn::table_rows(tape, *bias_, 0, kMpnetBuckets)};
  }

  const Parameter* bias_;
  std::vector<std::int32_t> buckets_ = mpnet_buckets();
};

std::unique_ptr<Encoder> declare_mpnet(TensorTable& tensors, const Config& config) {
  PostNormLayout layout = kBertLayout;
  layout.query = "attention.attn.q";
  layout.key = "attention.attn.k";
  layout.value = "attention.attn.v";
  layout.attention_output = "attention.attn.o";
  layout.attention_norm = "attention.LayerNorm";
  return declare_post_norm_encoder<MpnetEncoder>(tensors, config, layout);
}

}  // namespace

extern const Family kMpnet = {.model_type = "mpnet",
                              .class_prefix = "MPNet",
                              .tensor_prefix = "mpnet.",
                              .read_config = read_mpnet_config,
                              .declare = declare_mpnet,
                              .standard_head = two_layer_head(op::Activation::tanh),
                              .has_pooler = true};

}  // namespace tamis::model

// RoBERTa, XLM-R, CamemBERT and data2vec: BERT's encoder with shifted positions, under a head of their own.
#include "model/families/bert.hpp"

namespace tamis::model {
namespace {

Config read_roberta_config(const ConfigReader& reader) {
  Config config = read_bert_config(reader);
  config.padding_id = reader.token_id("pad_token_id", 1);
  config.positions_follow_padding = true;
  return config;
}

constexpr Family roberta_named(std::string_view model_type, std::string_view class_prefix,
                               std::string_view tensor_prefix = "roberta.") {
  return {.model_type = model_type,
          .class_prefix = class_prefix,
          .tensor_prefix = tensor_prefix,
          .read_config = read_roberta_config,
          .declare = declare_bert,
          .standard_head = two_layer_head(op::Activation::tanh),
          .has_pooler = true};
}

}  // namespace

const Family kRoberta = roberta_named("roberta", "Roberta");
extern const Family kXlmRoberta = roberta_named("xlm-roberta", "XLMRoberta");
extern const Family kCamembert = roberta_named("camembert", "Camembert");
extern const Family kData2Vec = roberta_named("data2vec-text", "Data2VecText", "data2vec_text.");

}  // namespace tamis::model

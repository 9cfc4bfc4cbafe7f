// RoBERTa and XLM-R: BERT's encoder with shifted positions, under a head of their own.
#include "model/families/bert.hpp"

namespace tamis::model {
namespace {

Config read_roberta_config(const ConfigReader& reader) {
  Config config = read_bert_config(reader);
  config.padding_id = reader.token_id("pad_token_id", 1);
  config.positions_follow_padding = true;
  return config;
}

constexpr Family roberta_named(std::string_view model_type, std::string_view class_prefix) {
  return {.model_type = model_type,
          .class_prefix = class_prefix,
          .tensor_prefix = "roberta.",
          .read_config = read_roberta_config,
          .declare = declare_bert,
          .standard_head = {.dense = "classifier.dense",
                            .activation = op::Activation::tanh,
                            .dropout_before_dense = true,
                            .output = "classifier.out_proj"},
          .has_pooler = true};
}

}  // namespace

const Family kRoberta = roberta_named("roberta", "Roberta");
extern const Family kXlmRoberta = roberta_named("xlm-roberta", "XLMRoberta");

}  // namespace tamis::model

// The parts of BERT that its descendants keep.
#pragma once

#include "model/post_norm_encoder.hpp"

namespace tamis::model {

extern const PostNormLayout kBertLayout;

Config read_bert_config(const ConfigReader& reader);
std::unique_ptr<Encoder> declare_bert(TensorTable& tensors, const Config& config);

}  // namespace tamis::model

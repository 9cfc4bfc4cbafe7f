// What sets one family of encoders apart. Each is one file in families/, and one line in family.cpp.
#pragma once

#include <memory>
#include <string_view>

#include "autograd/functions.hpp"
#include "model/config.hpp"
#include "model/tensor_table.hpp"

namespace tamis::model {

class Encoder {
 public:
  virtual ~Encoder() = default;

  // The last hidden states, in f32: of every token, or of each sequence's first.
  virtual Tensor forward(Tape& tape, const PackedBatch& batch, bool firsts_only) const = 0;
};

// A head: [dropout, dense, activation,] dropout, dense.
struct HeadLayout {
  std::string_view dense;  // the first layer's name; empty if there is none
  bool dense_in_encoder = false;
  op::Activation activation = op::Activation::none;
  bool dropout_before_dense = false;
  bool dropout_before_output = true;
  std::string_view output;
};

struct PostNormLayout;

struct Family {
  std::string_view model_type;    // in config.json
  std::string_view class_prefix;  // of its classes in transformers
  std::string_view tensor_prefix;
  Config (*read_config)(const ConfigReader& reader);
  std::unique_ptr<Encoder> (*declare)(TensorTable& tensors, const Config& config);
  HeadLayout standard_head;
  bool has_pooler = false;                            // in the plain encoder of transformers
  std::string_view layers_key = "num_hidden_layers";  // in config.json
  const PostNormLayout* post_norm = nullptr;          // if its encoder is of that kind
};

// Refuses a family that is not implemented.
const Family& find_family(const JsonFields& config);

extern const Family kBert;
extern const Family kRoberta;
extern const Family kXlmRoberta;
extern const Family kDistilBert;

}  // namespace tamis::model

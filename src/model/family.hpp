// What sets one family of encoders apart. Each is one file in families/, and is listed in family.cpp.
#pragma once

#include <memory>
#include <string_view>

#include "autograd/functions.hpp"
#include "model/config.hpp"
#include "model/tensor_table.hpp"

namespace tamis::model {

// Its forward pass is embed, each layer, and finish. Each gives hidden states in f32, a row for each token.
class Encoder {
 public:
  virtual ~Encoder() = default;

  virtual Tensor embed(Tape& tape, const PackedBatch& batch) const = 0;
  virtual Tensor layer(Tape& tape, const PackedBatch& batch, Index number, const Tensor& input) const = 0;
  // Works on each row alone, as a pre-norm encoder's last LayerNorm does.
  virtual Tensor finish(Tape& /*tape*/, const Tensor& hidden) const { return hidden; }

  // The last layer, where only each sequence's first token is wanted. A family may spare the others' work.
  virtual Tensor layer_of_firsts(Tape& tape, const PackedBatch& batch, Index number,
                                 const Tensor& input) const {
    return nn::first_tokens(tape, layer(tape, batch, number, input), batch);
  }
};

// A head: [dropout, dense, activation, [LayerNorm,]] dropout, dense.
struct HeadLayout {
  std::string_view dense;  // the first layer's name; empty if there is none
  bool dense_in_encoder = false;
  op::Activation activation = op::Activation::none;
  bool dropout_before_dense = false;
  bool dropout_before_output = true;
  std::string_view output;
  std::string_view norm;    // empty if there is none
  bool pretrained = false;  // `dense` and `norm` are also the masked language model's
};

struct Family {
  std::string_view model_type;    // in config.json
  std::string_view class_prefix;  // of its classes in transformers
  std::string_view tensor_prefix;
  Config (*read_config)(const ConfigReader& reader);
  std::unique_ptr<Encoder> (*declare)(TensorTable& tensors, const Config& config);
  HeadLayout standard_head;
  bool has_pooler = false;                            // in the plain encoder of transformers
  std::string_view layers_key = "num_hidden_layers";  // in config.json
  // Where layers differ: the key of config.json's list of their kinds, and what that list says of one.
  std::string_view kinds_key;
  std::string_view (*kind_of_layer)(const Config& config, Index layer) = nullptr;
};

// Refuses a family that is not implemented.
const Family& find_family(const JsonFields& config);

// Those that other layouts hold too.
extern const Family kBert;
extern const Family kRoberta;

}  // namespace tamis::model

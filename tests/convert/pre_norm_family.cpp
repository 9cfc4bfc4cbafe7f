// A made-up family, as docs/architecture.md says to write one: pre-norm, with no biases, and with queries,
// keys and values in one tensor.
#include <vector>

#include "base/joined.hpp"
#include "model/families/bert.hpp"

namespace tamis::model {
namespace {

class PreNormEncoder final : public Encoder {
 public:
  PreNormEncoder(TensorTable& tensors, const Config& config) : config_(config) {
    const Index width = config.hidden;
    const auto norm = [&](const std::string& name) {
      return tensors.norm(name, width, config.epsilon, /*biased=*/false);
    };
    const auto dense = [&](const std::string& name, Index outputs, Index inputs) {
      return tensors.dense({name}, outputs, inputs, /*biased=*/false);
    };
    tensors.enter({.level = 0});
    words_ = tensors.table("words", Role::vocabulary, config.vocabulary, width);
    positions_ = tensors.table("positions", Role::table, config.positions, width);
    for (Index number = 0; number < config.layers; ++number) {
      const std::string name = joined("layers.", number, '.');
      tensors.enter({.level = number + 1});
      layers_.push_back({norm(name + "attn_norm"), dense(name + "Wqkv", 3 * width, width),
                         dense(name + "Wo", width, width), norm(name + "mlp_norm"),
                         dense(name + "up", config.intermediate, width),
                         dense(name + "down", width, config.intermediate)});
    }
    final_norm_ = norm("final_norm");
  }

  Tensor embed(Tape& tape, const PackedBatch& batch) const override {
    return nn::embed(tape, batch, {{words_, nn::Lookup::By::id}, {positions_, nn::Lookup::By::position}});
  }

  Tensor layer(Tape& tape, const PackedBatch& batch, Index number, const Tensor& input) const override {
    const Layer& own = layers_[number];
    const Sequences rows = batch.tokens();
    const Tensor projected =
        nn::linear(tape, nn::layer_norm(tape, input, own.attention_norm), own.projections);
    const Tensor context = nn::attention(
        tape, projected, {}, {rows, rows, config_.heads, tape.dropout(config_.attention_dropout, rows)});
    const Tensor attended =
        nn::add(tape, nn::linear(tape, context, own.output), tape.dropout(config_.dropout, rows), input);
    const Tensor expanded =
        nn::linear(tape, nn::layer_norm(tape, attended, own.mlp_norm), own.expand, config_.activation);
    return nn::add(tape, nn::linear(tape, expanded, own.contract), tape.dropout(config_.dropout, rows),
                   attended);
  }

  Tensor finish(Tape& tape, const Tensor& hidden) const override {
    return nn::layer_norm(tape, hidden, final_norm_);
  }

 private:
  struct Layer {
    Norm attention_norm;
    Dense projections;
    Dense output;
    Norm mlp_norm;
    Dense expand;
    Dense contract;
  };

  Config config_;
  const Parameter* words_ = nullptr;
  const Parameter* positions_ = nullptr;
  std::vector<Layer> layers_;
  Norm final_norm_;
};

std::unique_ptr<Encoder> declare_pre_norm(TensorTable& tensors, const Config& config) {
  return std::make_unique<PreNormEncoder>(tensors, config);
}

}  // namespace

extern const Family kPreNorm = {.model_type = "pre-norm",
                                .class_prefix = "PreNorm",
                                .tensor_prefix = "model.",
                                .read_config = read_bert_config,
                                .declare = declare_pre_norm,
                                .standard_head = {.output = "classifier"}};

}  // namespace tamis::model

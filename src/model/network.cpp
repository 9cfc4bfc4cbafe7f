#include "model/network.hpp"

namespace tamis::model {

HeadLayout head_layout(const Family& family, Head head) {
  if (head == Head::standard) return family.standard_head;
  if (head == Head::mean_norm) return {.dropout_before_output = false, .output = "tamis_head.output"};
  if (head != Head::mean_max) return {.output = "tamis_head.output"};
  return {.dense = "tamis_head.dense",
          .activation = op::Activation::tanh,
          .dropout_before_dense = true,
          .dropout_before_output = false,
          .output = "tamis_head.output"};
}

HeadLayout token_head_layout(const Family& family) {
  return family.standard_head.pretrained ? family.standard_head : HeadLayout{.output = "classifier"};
}

Index recomputed_layers(const Config& config, const Backend& backend, Index longest) {
  const Index affordable = backend.traits().training_tokens;
  return longest <= affordable ? 0 : config.layers - config.layers * affordable / longest;
}

Network::Network(const Family& family, const Config& config, std::optional<Head> head, Index outputs,
                 bool per_token)
    : family_(family),
      config_(config),
      head_(head),
      outputs_(outputs),
      per_token_(per_token),
      encoder_(family.declare(tensors_, config)) {
  const Index level = config.layers + 1;
  if (family.has_pooler && head != Head::standard) {
    // Without it, transformers would warn of missing weights when it loads the saved encoder.
    tensors_.enter({.level = level, .carried = true});
    tensors_.dense({"pooler.dense"}, config.hidden, config.hidden);
  }
  if (!head) return;
  layout_ = per_token ? token_head_layout(family) : head_layout(family, *head);
  const bool standard = head == Head::standard;
  if (standard) layout_.activation = config.head_activation.value_or(layout_.activation);
  tensors_.enter({.level = level,
                  .in_encoder = layout_.dense_in_encoder,
                  .in_head = true,
                  .pretrained = layout_.pretrained});
  if (!layout_.dense.empty()) {
    dense_ =
        tensors_.dense({std::string(layout_.dense)}, config.hidden,
                       config.hidden * (head == Head::mean_max ? 2 : 1), !standard || config.head_dense_bias);
  }
  if (!layout_.norm.empty())
    norm_ = tensors_.norm(std::string(layout_.norm), config.hidden, config.epsilon, config.norm_bias);
  tensors_.enter({.level = level, .in_encoder = false, .in_head = true});
  if (head == Head::mean_norm) norm_ = tensors_.norm(std::string(kHeadNorm), config.hidden, kHeadNormEpsilon);
  output_ = tensors_.dense({std::string(layout_.output)}, outputs, config.hidden);
}

void Network::add_projection(Index width) {
  tensors_.enter({.level = config_.layers + 1, .in_encoder = false, .in_head = true, .scaffold = true});
  projection_ = tensors_.dense({"tamis_projection"}, width, config_.hidden);
}

void Network::run_on(Backend& backend) {
  backend_ = &backend;
  if (backend.memory() != nullptr && !device_memory_) device_memory_.emplace(backend.memory());
}

Matrix Network::placed(const Matrix& matrix) {
  if (!device_memory_ || !matrix) return matrix;
  const Matrix copy = allocate(matrix.dtype, matrix.rows, matrix.cols);
  backend_->upload(matrix.data, copy);
  return copy;
}

void Network::add_operand_copy(TensorEntry& entry) {
  const DType operand = backend_->operand_type();
  if (!backend_->traits().operand_copies || operand == DType::f32 || entry.section.in_head) return;
  if (entry.role == Role::weight || entry.role == Role::bias)
    entry.parameter.prepared = keep(backend_->prepare(entry.parameter.value, operand, memory()));
}

Tensor Network::hidden_states(Tape& tape, const PackedBatch& batch, bool firsts_only, Tensor* summary) const {
  for (const TensorEntry& entry : tensors_.entries()) tape.expect(entry.parameter);
  Tensor hidden = encoder_->embed(tape, batch);
  const Index recomputed = recomputed_layers(config_, tape.backend(), batch.tokens().longest());
  for (Index number = 0; number < config_.layers; ++number) {
    if (summary != nullptr && number == config_.layers * 2 / 3)
      *summary = nn::pool(tape, hidden, batch.tokens(), /*with_maximum=*/false);
    const auto layer = [this, &tape, &batch, firsts_only, number](const Tensor& input) {
      return firsts_only && number + 1 == config_.layers
                 ? encoder_->layer_of_firsts(tape, batch, number, input)
                 : encoder_->layer(tape, batch, number, input);
    };
    hidden = number < recomputed ? tape.recomputed(hidden, layer) : layer(hidden);
  }
  return encoder_->finish(tape, hidden);
}

Tensor Network::logits(Tape& tape, const PackedBatch& batch, Tensor* summary, Tensor* head_input) const {
  const bool standard = head_ == Head::standard;
  const bool pooled = !per_token_ && (standard ? config_.head_takes_mean : head_ != Head::cls);
  const auto dropout = [&](const Tensor& input, std::optional<float> rate) {
    return nn::dropout(
        tape, input,
        tape.dropout(rate.value_or(config_.head_dropout), per_token_ ? batch.tokens() : batch.firsts()));
  };
  Tensor features = hidden_states(tape, batch, /*firsts_only=*/!pooled && !per_token_, summary);
  if (pooled) features = nn::pool(tape, features, batch.tokens(), /*with_maximum=*/head_ == Head::mean_max);
  if (layout_.dropout_before_dense)
    features = dropout(features, standard ? config_.head_input_dropout : std::nullopt);
  if (dense_.weight != nullptr) features = nn::linear(tape, features, dense_, layout_.activation);
  if (norm_.gain != nullptr) features = nn::layer_norm(tape, features, norm_);
  if (layout_.dropout_before_output)
    features = dropout(features, per_token_ ? config_.token_head_dropout : std::nullopt);
  if (head_input != nullptr) *head_input = features;
  return nn::linear(tape, features, output_);
}

}  // namespace tamis::model

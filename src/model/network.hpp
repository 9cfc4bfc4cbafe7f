// An encoder and its head: the one forward pass, for training and prediction alike.
#pragma once

#include <memory>
#include <optional>

#include "model/family.hpp"
#include "tamis/train.hpp"

namespace tamis::model {

// Of Head::mean_norm. The epsilon is the one that sentence-transformers' LayerNorm module has.
inline constexpr std::string_view kHeadNorm = "tamis_head.norm";
inline constexpr float kHeadNormEpsilon = 1e-5F;

HeadLayout head_layout(const Family& family, Head head);
// Of transformers' classifier of tokens.
HeadLayout token_head_layout(const Family& family);

// How many of the lowest layers keep no activations, in a recorded pass whose longest sequence has so many
// tokens. The others then keep about as much as all would for a usual pass.
Index recomputed_layers(const Config& config, const Backend& backend, Index longest);

// Declares its tensors; weights.hpp gives them values.
class Network {
 public:
  // With no `head`, a plain encoder. With `per_token`, the head is the standard one for tokens.
  Network(const Family& family, const Config& config, std::optional<Head> head, Index outputs,
          bool per_token = false);

  // The last ones, in f32: of every token, or of each sequence's first.
  // `summary` gets each sequence's mean hidden state, two thirds of the way up.
  Tensor hidden_states(Tape& tape, const PackedBatch& batch, bool firsts_only,
                       Tensor* summary = nullptr) const;

  // [sequences or tokens, outputs], in f32. `head_input` gets what the last dense layer reads.
  Tensor logits(Tape& tape, const PackedBatch& batch, Tensor* summary = nullptr,
                Tensor* head_input = nullptr) const;
  const Dense& output_layer() const { return output_; }

  // Before the weights are bound: declares a dense layer from a summary to `width` values, for training
  // alone.
  void add_projection(Index width);
  Tensor project(Tape& tape, const Tensor& summary) const { return nn::linear(tape, summary, projection_); }

  const Family& family() const { return family_; }
  const Config& config() const { return config_; }
  std::optional<Head> head() const { return head_; }
  Index outputs() const { return outputs_; }
  bool per_token() const { return per_token_; }
  TensorTable& tensors() { return tensors_; }
  const TensorTable& tensors() const { return tensors_; }

  // From now on the weights are to lie where `backend` reads them. It must outlive the network.
  void run_on(Backend& backend);
  Backend& backend() const { return *backend_; }
  Arena& memory() { return device_memory_ ? *device_memory_ : memory_; }

  // If the device gains by it, gives a batch one of few shapes. The results then have rows at their end that
  // mean nothing.
  void round_out(PackedBatch& batch) const {
    if (backend_->traits().repeats_work) batch.round_out(config_.length_limit());
  }

  // Keeps `buffer` for as long as the network lives.
  Matrix keep(Buffer buffer) { return buffers_.emplace_back(std::move(buffer)); }
  Matrix allocate(DType dtype, Index rows, Index cols) { return keep(memory().allocate(dtype, rows, cols)); }

  // A matrix of the host's, where the back end can read it.
  Matrix placed(const Matrix& matrix);

  // Gives a dense layer's weight or bias its copy in the operand type, if the back end reads such copies.
  void add_operand_copy(TensorEntry& entry);

 private:
  const Family& family_;
  Config config_;
  std::optional<Head> head_;
  Index outputs_;
  bool per_token_;
  Backend* backend_ = nullptr;
  Arena memory_;
  std::optional<Arena> device_memory_;
  std::vector<Buffer> buffers_;
  TensorTable tensors_;
  std::unique_ptr<Encoder> encoder_;
  HeadLayout layout_;
  Dense dense_;
  Norm norm_;
  Dense output_;
  Dense projection_;
};

}  // namespace tamis::model

// An encoder and its head: the one forward pass, for training and prediction alike.
#pragma once

#include <memory>
#include <optional>

#include "model/family.hpp"
#include "tamis/train.hpp"

namespace tamis::model {

HeadLayout head_layout(const Family& family, Head head);

// Declares its tensors; weights.hpp gives them values.
class Network {
 public:
  // With no `head`, a plain encoder.
  Network(const Family& family, const Config& config, std::optional<Head> head, Index outputs);

  Tensor hidden_states(Tape& tape, const PackedBatch& batch, bool firsts_only) const {
    return encoder_->forward(tape, batch, firsts_only);
  }

  // [sequences, outputs], in f32.
  Tensor logits(Tape& tape, const PackedBatch& batch) const;

  const Family& family() const { return family_; }
  const Config& config() const { return config_; }
  std::optional<Head> head() const { return head_; }
  Index outputs() const { return outputs_; }
  TensorTable& tensors() { return tensors_; }
  const TensorTable& tensors() const { return tensors_; }
  Arena& memory() { return memory_; }

  // Keeps `buffer` for as long as the network lives.
  Matrix keep(Buffer buffer) { return buffers_.emplace_back(std::move(buffer)); }

 private:
  const Family& family_;
  Config config_;
  std::optional<Head> head_;
  Index outputs_;
  Arena memory_;
  std::vector<Buffer> buffers_;
  TensorTable tensors_;
  std::unique_ptr<Encoder> encoder_;
  HeadLayout layout_;
  Dense dense_;
  Dense output_;
};

}  // namespace tamis::model

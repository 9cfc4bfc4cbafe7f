// The differentiable operations that models are written in. The batch that their layouts and indices point
// into must stay as it is until the backward pass is over.
#pragma once

#include <span>

#include "autograd/parameter.hpp"
#include "autograd/tape.hpp"

namespace tamis::nn {

using op::Activation;

// Row numbers that a model works out during a pass.
class Indices {
 public:
  Indices(Tape& tape, Index count) : memory_(tape.host_arena().allocate(DType::f32, 1, count)) {}
  Indices(Tape& tape, std::span<const std::int32_t> values);

  std::span<std::int32_t> values() const {
    return {reinterpret_cast<std::int32_t*>(memory_.data), static_cast<std::size_t>(memory_.cols)};
  }

 private:
  Buffer memory_;
};

struct Lookup {
  const Parameter* table;
  Indices rows;
  std::int32_t padding_row = -1;  // gets no gradient, as torch's padding_idx
};

// The sum of the looked-up rows. The vocabulary comes first.
Tensor embed(Tape& tape, std::span<const Lookup> lookups);

Tensor linear(Tape& tape, const Tensor& input, const Dense& dense, Activation activation = Activation::none);

// LayerNorm(dropout(branch) + residual). `residual` may be empty.
Tensor add_norm(Tape& tape, const Tensor& branch, const Dropout& dropout, const Tensor& residual,
                const Norm& norm);

struct AttentionSettings {
  Sequences queries;
  Sequences keys;
  Index heads = 0;
  Dropout dropout;
};

// `projected` holds queries, keys and values side by side; or only keys and values, if `query` is given.
Tensor attention(Tape& tape, const Tensor& projected, const Tensor& query, const AttentionSettings& settings);

Tensor dropout(Tape& tape, const Tensor& input, const Dropout& mask);

// These two take and give f32.
Tensor select_rows(Tape& tape, const Tensor& input, std::span<const std::int32_t> rows);
// Each sequence's mean, followed by its maximum if asked.
Tensor pool(Tape& tape, const Tensor& input, const Sequences& sequences, bool with_maximum);

}  // namespace tamis::nn

// The differentiable operations that models are written in. The batch that their layouts and indices point
// into must stay as it is until the backward pass is over.
#pragma once

#include <initializer_list>
#include <span>
#include <utility>

#include "autograd/parameter.hpp"
#include "autograd/tape.hpp"

namespace tamis::nn {

using op::Activation;

// One table's share of the embeddings.
struct Lookup {
  enum class By { id, position, type };

  const Parameter* table;  // if null, passed over
  By by;
  // Gets no gradient, as torch's padding_idx. Positions count from the row after it, and a token with that
  // id takes that row and is not counted.
  std::int32_t padding_row = -1;
};

// The sum of each token's rows. The vocabulary comes first.
Tensor embed(Tape& tape, const PackedBatch& batch, std::initializer_list<Lookup> lookups);

// Consecutive rows of a table, in f32.
Tensor table_rows(Tape& tape, const Parameter& table, Index first, Index count);

Tensor linear(Tape& tape, const Tensor& input, const Dense& dense, Activation activation = Activation::none);

// activation(the left half of input) . its right half
Tensor gated_activation(Tape& tape, const Tensor& input, Activation activation);

Tensor in_f32(Tape& tape, const Tensor& input);

// dropout(branch) + residual, in f32: the residual stream of a pre-norm layer.
Tensor add(Tape& tape, const Tensor& branch, const Dropout& dropout, const Tensor& residual);

// LayerNorm(dropout(branch) + residual), in one pass that does not store the sum. `residual` may be empty.
Tensor add_norm(Tape& tape, const Tensor& branch, const Dropout& dropout, const Tensor& residual,
                const Norm& norm);
inline Tensor layer_norm(Tape& tape, const Tensor& input, const Norm& norm) {
  return add_norm(tape, input, {}, {}, norm);
}

// What attention knows of its rows' positions. op::Attention describes each part, and all are optional.
struct Positions {
  Index window = op::Attention::kNoWindow;
  std::span<const float> frequencies;
  op::Buckets buckets;
  Tensor bias;
  // The buckets' own queries and keys, laid out as the tokens' are.
  Tensor projected;
  Tensor query;
};

// The buckets that `batch` can reach, and how many those are.
std::pair<op::Buckets, Index> buckets_in_reach(Tape& tape, const PackedBatch& batch, const op::Buckets& all);

struct AttentionSettings {
  Sequences queries;
  Sequences keys;
  Index heads = 0;
  Dropout dropout;
  Positions positions;
};

// `projected` holds queries, keys and values side by side; or only keys and values, if `query` is given.
Tensor attention(Tape& tape, const Tensor& projected, const Tensor& query, const AttentionSettings& settings);

Tensor dropout(Tape& tape, const Tensor& input, const Dropout& mask);

// These two take and give f32.
Tensor first_tokens(Tape& tape, const Tensor& input, const PackedBatch& batch);
// Each sequence's mean, followed by its maximum if asked.
Tensor pool(Tape& tape, const Tensor& input, const Sequences& sequences, bool with_maximum);

}  // namespace tamis::nn

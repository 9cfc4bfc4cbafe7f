// The arguments of each back-end operation. Matrices are f32 unless marked "any" (f32 or bf16) or "operand"
// (the type that the matmul is computed in). With `accumulate`, results are added to what the outputs hold.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "backend/dropout.hpp"
#include "backend/int8.hpp"
#include "tensor/matrix.hpp"
#include "tensor/packed_batch.hpp"

namespace tamis::op {

enum class Activation { none, gelu, gelu_tanh, relu, tanh };

// output = activation(input * weight^T + bias)
struct Linear {
  Matrix input;     // [tokens, in], operand
  Matrix weight;    // [out, in]; not read if `prepared` is given
  Matrix prepared;  // optional: from Backend::prepare, for the type of `input`
  Matrix bias;      // optional [1, out]; off the host, any
  Activation activation = Activation::none;
  Matrix output;  // [tokens, out], any
  Matrix slope;   // optional, as `output`: the activation's derivative
};

// As Linear, with each token's input rounded to 8 bits.
struct Int8Linear {
  Matrix input;  // [tokens, in], any
  Int8Weight weight;
  Activation activation = Activation::none;
  Matrix output;  // [tokens, out], any
};

// Fills the values, scales and sums of `target` from weight / target.input_scale.
struct Quantize {
  Matrix weight;  // [out, in]
  Int8Weight target;
};

// input_gradient = (output_gradient * weight) . multiplier
struct InputGradient {
  Matrix output_gradient;  // [tokens, out], operand
  Matrix weight;           // [out, in]
  Matrix multiplier;       // optional [tokens, in], any: the slope of the activation that made the input
  Matrix input_gradient;   // [tokens, in], any
  bool accumulate = false;
  Matrix prepared;  // optional, as in Linear. Only a back end off the host reads it, in place of `weight`.
  Matrix prepared_back;  // optional: from Backend::prepare_back, and read in place of `weight`
};

struct WeightGradient {
  Matrix output_gradient;  // [tokens, out], operand
  Matrix input;            // [tokens, in], operand
  Matrix weight_gradient;  // [out, in]
  Matrix bias_gradient;    // optional [1, out]
  bool accumulate = false;
};

// output = LayerNorm(dropout(branch) + residual)
struct AddNorm {
  Matrix branch;  // [tokens, width], any
  Dropout dropout;
  Matrix residual;  // optional
  Matrix gain;      // [1, width]
  Matrix bias;      // optional
  float epsilon = 0;
  Matrix output;
  Matrix operand;            // optional, any: a copy of `output` for the next matmul
  Matrix normalized;         // optional, any: before gain and bias, for the backward pass
  Matrix inverse_deviation;  // [tokens, 1], given with `normalized`
};

struct AddNormBackward {
  Matrix output_gradient;
  Matrix normalized;
  Matrix inverse_deviation;
  Matrix gain;
  Dropout dropout;
  Matrix branch_gradient;    // any; always overwritten
  Matrix residual_gradient;  // optional; always overwritten
  Matrix gain_gradient;      // optional
  Matrix bias_gradient;      // optional, with gain_gradient
  bool accumulate = false;
};

// Operands of one type, each [rows, heads * head_size].
struct QueryKeyValue {
  Matrix query;
  Matrix key;
  Matrix value;
};

// Sorts the distances from a query to a key, in positions, into buckets. A bucket's distances are
// consecutive.
struct Buckets {
  // The middle one is for a distance of 0, and the two at the ends for all distances beyond them too.
  std::span<const std::int32_t> by_distance;
  Index first = 0;  // the bucket that the first row of a RelativeTerms stands for

  explicit operator bool() const { return !by_distance.empty(); }
  Index reach() const { return std::ssize(by_distance) / 2; }
  Index row_of(Index distance) const {
    return by_distance[reach() + std::clamp(distance, -reach(), reach())] - first;
  }
};

// What a score gains from its bucket. Each has a row for each bucket.
struct RelativeTerms {
  Matrix bias;  // optional [buckets, heads]; added after the scaling
  // Optional together, and as the tokens' own: the dot product gains token's query . key + query . token's
  // key.
  Matrix query;
  Matrix key;

  Index buckets() const { return bias ? bias.rows : key.rows; }
};

// Each query attends to the keys of its own sequence. A row's position is its place in that sequence.
struct Attention {
  static constexpr Index kNoWindow = Index{1} << 30U;

  QueryKeyValue input;
  Sequences queries;
  Sequences keys;
  Index heads = 0;
  Dropout dropout;  // of the weights; its rows are the queries
  Matrix output;    // as input.query. For the backward pass: the gradient there.

  Index window = kNoWindow;  // how far away a key may be, on either side
  // Optional, for rotary positions. Columns i and i + head_size() / 2 of a query or a key are turned by its
  // position times frequencies[i], and rounded to their type.
  std::span<const float> frequencies;
  Buckets buckets;  // optional, with neither of the two above
  RelativeTerms relative;
  RelativeTerms relative_gradients;  // for the backward pass: absent, or all that `relative` has

  Index head_size() const { return input.query.cols / heads; }
  // It counts the dot products in a score.
  float scale() const { return 1 / std::sqrt(static_cast<float>(head_size() * (relative.key ? 3 : 1))); }
};

// output[i] = scale * table[indices[i]]. A negative index gives a row of zeros.
struct Gather {
  Matrix table;  // of any stored type, at any alignment
  std::span<const std::int32_t> indices;
  float scale = 1;
  Matrix output;
  bool accumulate = false;
};

// table[indices[i]] += rows[i], in order. A negative index is passed over, and so is `fixed_row`.
struct ScatterAdd {
  Matrix rows;
  std::span<const std::int32_t> indices;
  Matrix table;
  std::int32_t fixed_row = -1;
};

struct Pool {
  Matrix input;  // [tokens, width]
  Sequences sequences;
  // [sequences, width] for the mean, or twice as wide for the mean and then the maximum. For the backward
  // pass: the gradient there.
  Matrix output;
};

// output = scale * dropout(input . multiplier): at its plainest a copy, a conversion or an addition. It may
// work in place.
struct Elementwise {
  Matrix input;       // any
  Matrix multiplier;  // optional, any
  Dropout dropout;
  Matrix output;  // any
  bool accumulate = false;
  float scale = 1;
};

// For a sum that no one matmul gives.
struct Activate {
  Matrix input;
  Activation activation = Activation::none;
  Matrix output;  // any
  Matrix slope;   // optional, as `output`
};

// output = activation(the left half of input) . its right half
struct GatedActivate {
  Matrix input;  // [tokens, 2 * width], any
  Activation activation = Activation::none;
  Matrix output;  // [tokens, width], any. For the backward pass: the gradient there.
};

// One step of AdamW, as torch.optim has it, on matrices with no gaps between their rows.
struct AdamW {
  Matrix value;
  Matrix gradient;
  Matrix first_moment;
  Matrix second_moment;
  double gradient_scale = 1;  // clipping
  double learning_rate = 0;
  double weight_decay = 0;
  std::int64_t step = 1;  // counted from 1
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  Matrix prepared;  // optional, off the host: from Backend::prepare, and made again from the new value
};

}  // namespace tamis::op

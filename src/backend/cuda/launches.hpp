// The operations that take several launches, and what they share.
#pragma once

#include "backend/cuda/queue.hpp"

namespace tamis::cuda {

struct Launcher {
  explicit Launcher(bool graphs) : queue(graphs) {}

  Mask mask(const Dropout& dropout);
  void elementwise(const op::Elementwise& args);
  void activate(const op::Activate& args, const Matrix& bias = {});
  // With `input_gradient`, backward.
  void gated_activate(const op::GatedActivate& args, const Matrix& input_gradient);
  // Also of input . factor, if that is given.
  void column_sums(const Matrix& input, const Matrix& sums, bool accumulate, const Matrix& factor = {},
                   const Matrix& weighted_sums = {});

  void linear(const op::Linear& args);
  void input_gradient(const op::InputGradient& args);
  void weight_gradient(const op::WeightGradient& args);
  void int8_linear(const op::Int8Linear& args);

  // With `gradients`, backward.
  void attention(const op::Attention& args, const op::QueryKeyValue* gradients, bool tensor_cores);

  Queue queue;
  // A buffer may be released as soon as its work is recorded, since the GPU keeps the order.
  Arena scratch{&queue};
};

}  // namespace tamis::cuda

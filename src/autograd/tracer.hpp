// Sees a forward pass as the functions that it calls, with no batch and no weights' values.
#pragma once

#include <span>

#include "autograd/functions.hpp"

namespace tamis::nn {

// The functions of functions.hpp, without dropout. A traced tensor has no value, and its slot is the tracer's
// own number for it.
class Tracer {
 public:
  virtual ~Tracer() = default;

  virtual Tensor embed(std::span<const Lookup> lookups) = 0;
  virtual Tensor linear(const Tensor& input, const Dense& dense, Activation activation) = 0;
  virtual Tensor table_rows(const Parameter& table, Index first, Index count) = 0;
  virtual Tensor gated_activation(const Tensor& input, Activation activation) = 0;
  virtual Tensor add(const Tensor& branch, const Tensor& residual) = 0;
  virtual Tensor add_norm(const Tensor& branch, const Tensor& residual, const Norm& norm) = 0;
  virtual Tensor attention(const Tensor& projected, const Tensor& query,
                           const AttentionSettings& settings) = 0;
  virtual Tensor first_tokens(const Tensor& input) = 0;
  virtual Tensor pool(const Tensor& input, bool with_maximum) = 0;
};

}  // namespace tamis::nn

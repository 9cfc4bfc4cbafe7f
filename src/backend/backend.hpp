// What a device must be able to do. Everything above this interface is the same for every device.
#pragma once

#include <string>

#include "backend/operations.hpp"
#include "tensor/arena.hpp"

namespace tamis {

// Used by one thread at a time. The same arguments always give the same bits.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string description() const = 0;

  // The type that the encoder's products are computed in.
  virtual DType operand_type() const = 0;

  // A weight that will not change, in the form that linear() reads fastest. Absent if there is no such form.
  virtual Buffer prepare(const Matrix& weight, DType operand, Arena& arena) = 0;

  virtual void linear(const op::Linear& args) = 0;
  virtual void input_gradient(const op::InputGradient& args) = 0;
  virtual void weight_gradient(const op::WeightGradient& args) = 0;

  virtual void quantize(const op::Quantize& args) = 0;
  virtual void int8_linear(const op::Int8Linear& args) = 0;

  virtual void add_norm(const op::AddNorm& args) = 0;
  virtual void add_norm_backward(const op::AddNormBackward& args) = 0;

  virtual void attention(const op::Attention& args) = 0;
  virtual void attention_backward(const op::Attention& args, const op::QueryKeyValue& gradients) = 0;

  virtual void gather(const op::Gather& args) = 0;
  virtual void scatter_add(const op::ScatterAdd& args) = 0;

  // Of equal maxima, the first takes the gradient.
  virtual void pool(const op::Pool& args) = 0;
  virtual void pool_backward(const op::Pool& args, const Matrix& input_gradient) = 0;

  virtual void blend(const op::Blend& args) = 0;

  // These three take f32 matrices with no gaps between their rows.
  virtual void zero(const Matrix& matrix) = 0;
  virtual double squared_norm(const Matrix& matrix) = 0;
  virtual void adamw(const op::AdamW& args) = 0;
};

}  // namespace tamis

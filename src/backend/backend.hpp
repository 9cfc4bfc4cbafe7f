// What a device must be able to do. Everything above this interface is the same for every device.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "backend/operations.hpp"
#include "tensor/arena.hpp"

namespace tamis {

// A dense layer's three matmuls.
class Matmuls {
 public:
  virtual ~Matmuls() = default;

  virtual void linear(const op::Linear& args) = 0;
  virtual void input_gradient(const op::InputGradient& args) = 0;
  virtual void weight_gradient(const op::WeightGradient& args) = 0;
};

// What the code above a back end may need to know of its device. The defaults are the CPU's.
struct Traits {
  std::string_view device = "cpu";  // as the user names it
  // Enough rows to pay for reading the weights, and few enough for the activations to stay in the last cache.
  Index scoring_tokens = 1536;
  // Larger passes are no faster, and this one takes about 0.6 GB with a base-size model.
  Index training_tokens = 2048;
  bool int8_fast_matmuls = true;
  // prepare() gives a plain copy in the operand type, which input_gradient() reads too and adamw() keeps
  // fresh.
  bool operand_copies = false;
  bool repeats_work = false;  // so batches should have few shapes
};

// Its own matmuls are computed in the type of their operands.
//
// Used by one thread at a time. The same arguments always give the same bits.
//
// Matrices lie in memory(), and a device may do the work later, in the order that it was asked for. Spans of
// indices, offsets and keys lie in the host's memory, and may change as soon as the call returns.
class Backend : public Matmuls {
 public:
  virtual std::string description() const = 0;
  virtual Traits traits() const { return {}; }

  // Of the encoder's activations, as its matmuls are given them.
  virtual DType operand_type() const = 0;
  // What encoder_matmuls() compute in, and what their weights are prepared for.
  virtual DType precision() const { return operand_type(); }
  std::string precision_name() const {
    return precision() == DType::bf16 ? "bf16" : precision() == DType::i16 ? "int16" : "f32";
  }

  // Null for the host's. The back end must outlive the arenas that draw on it.
  virtual DeviceMemory* memory() { return nullptr; }
  // For the back ends and the tape. Others ask traits(), or use transfer.hpp.
  bool on_host() { return memory() == nullptr; }

  // Between the host's memory and a matrix with no gaps between its rows. `download` waits for earlier work.
  virtual void upload(const void* source, const Matrix& target) {
    std::memcpy(target.data, source, target.bytes());
  }
  virtual void download(const Matrix& source, void* target) {
    std::memcpy(target, source.data, source.bytes());
  }

  // Off the host: a download in two halves, one at a time. Work that is asked for between them is not waited
  // for. The values last until the next one starts.
  virtual void start_download(const Matrix& /*source*/) {}
  virtual std::byte* await_download() { return nullptr; }

  // Starts the work that has been asked for. A device may repeat it faster if the same comes again.
  virtual void submit() {}
  // And waits for it, so that another back end on the same device may read the results.
  virtual void finish() {}

  // A weight that will not change, in the form that linear() reads fastest. Absent if there is no such form.
  virtual Buffer prepare(const Matrix& weight, DType operand, Arena& arena) = 0;
  // The same for input_gradient(). Absent if it reads what prepare() gives, or has no form of its own.
  virtual Buffer prepare_back(const Matrix& /*weight*/, DType /*operand*/, Arena& /*arena*/) { return {}; }

  virtual Matmuls& encoder_matmuls() { return *this; }
  // These may round both sides to 8 bits, with a scale for each row and each column of the result.
  virtual Matmuls& fast_matmuls() { return encoder_matmuls(); }
  // As those, until the next call, for rows that are the same tokens at so many points of a smooth path. They
  // may instead replace each token's rows by close ones that span fewer dimensions.
  virtual Matmuls& path_matmuls(Index /*points*/) { return fast_matmuls(); }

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

  virtual void elementwise(const op::Elementwise& args) = 0;
  virtual void activate(const op::Activate& args) = 0;
  virtual void gated_activate(const op::GatedActivate& args) = 0;
  virtual void gated_activate_backward(const op::GatedActivate& args, const Matrix& input_gradient) = 0;

  // These three take f32 matrices with no gaps between their rows.
  virtual void zero(const Matrix& matrix) = 0;
  virtual double squared_norm(const Matrix& matrix) = 0;
  virtual void adamw(const op::AdamW& args) = 0;

  // For all of a model's tensors at once.
  virtual double total_squared_norm(std::span<const Matrix> matrices) {
    double total = 0;
    for (const Matrix& matrix : matrices) total += squared_norm(matrix);
    return total;
  }
  virtual void adamw_all(std::span<const op::AdamW> updates) {
    for (const op::AdamW& update : updates) adamw(update);
  }
};

}  // namespace tamis

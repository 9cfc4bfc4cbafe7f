#include "autograd/functions.hpp"

#include <utility>

#include "autograd/tracer.hpp"
#include "tamis/error.hpp"

namespace tamis::nn {
namespace {

// scale * dropout(values)
Buffer copy_of(Tape& tape, const Matrix& values, DType dtype, const Dropout& dropout = {}, float scale = 1) {
  Buffer copy = tape.arena().allocate(dtype, values.rows, values.cols);
  tape.backend().elementwise({.input = values, .dropout = dropout, .output = copy, .scale = scale});
  return copy;
}

Buffer converted(Tape& tape, const Buffer& values, DType dtype) {
  return values.dtype == dtype ? values : copy_of(tape, values, dtype);
}

Buffer operand_of(Tape& tape, const Tensor& tensor, DType dtype) {
  return tensor.operand && tensor.operand.dtype == dtype ? tensor.operand
                                                         : converted(tape, tensor.value, dtype);
}

// Where a weight's and its bias's gradients go. The back ends give the second only with the first, so a
// frozen weight's goes to `spare`.
std::pair<Matrix, Matrix> gradients_of(Tape& tape, const Parameter& weight, const Parameter* bias,
                                       Buffer& spare) {
  if (!is_trained(bias)) return {weight.gradient, {}};
  if (!weight.trainable()) spare = tape.arena().allocate(DType::f32, weight.value.rows, weight.value.cols);
  return {weight.trainable() ? weight.gradient : spare, bias->gradient};
}

// A dense layer without its adapter.
Tensor project(Tape& tape, const Tensor& input, const Dense& dense, DType dtype,
               Activation activation = Activation::none) {
  const Parameter& weight = *dense.weight;
  if (tape.watcher && !dense.of_table) tape.watcher(weight, input.value);
  if (weight.int8 && !tape.recording()) {
    Tensor output{tape.arena().allocate(dtype, input.value.rows, weight.value.rows)};
    tape.backend().int8_linear({input.value, weight.int8, activation, output.value});
    return output;
  }
  const Buffer operand = operand_of(tape, input, dtype);
  const int slot = tape.read(input);
  const bool recorded = tape.wants({slot}, {&weight, dense.bias});
  Tensor output{tape.arena().allocate(dtype, operand.rows, weight.value.rows)};
  Buffer slope = recorded && activation != Activation::none ? tape.like(output.value) : Buffer();
  Matmuls& matmuls = tape.matmuls(dense);
  const auto compute = [&] {
    const Matrix bias = dense.bias == nullptr  ? Matrix()
                        : dense.bias->prepared ? dense.bias->prepared
                                               : dense.bias->value;
    matmuls.linear({operand, weight.value, weight.prepared, bias, activation, output.value, slope});
  };
  dense.of_table ? compute() : tape.replay().fill(output.value, slope, compute);
  if (!recorded) return output;

  const auto step_back = [&tape, &matmuls, dense,
                          kept = tape.wants({}, {&weight, dense.bias}) ? operand : Buffer(), slot,
                          input_type = input.value.dtype](const Buffer& gradient) {
    Buffer spare;
    const auto [to_weight, to_bias] = gradients_of(tape, *dense.weight, dense.bias, spare);
    if (to_weight) matmuls.weight_gradient({gradient, kept, to_weight, to_bias, tape.accumulating()});
    if (slot == Tensor::kConstant) return;
    Buffer& total = tape.gradient(slot);
    const bool started = static_cast<bool>(total);
    if (!started) total = tape.arena().allocate(input_type, gradient.rows, dense.weight->value.cols);
    matmuls.input_gradient(
        {gradient, dense.weight->value, tape.take_slope(slot), total, started, dense.weight->prepared});
  };
  tape.record(output, step_back, {&weight, dense.bias}, std::move(slope));
  return output;
}

// `input` is f32.
Tensor activate(Tape& tape, const Tensor& input, Activation activation, DType dtype) {
  if (activation == Activation::none && dtype == DType::f32) return input;
  const int slot = tape.read(input);
  const bool recorded = tape.wants({slot});
  Tensor output{tape.arena().allocate(dtype, input.value.rows, input.value.cols)};
  Buffer slope = recorded && activation != Activation::none ? tape.like(output.value) : Buffer();
  tape.backend().activate({input.value, activation, output.value, slope});
  const auto step_back = [&tape, slot](const Buffer& gradient) {
    tape.add_gradient(slot, converted(tape, gradient, DType::f32));
  };
  if (recorded) tape.record(output, step_back, {}, std::move(slope));
  return output;
}

}  // namespace

Tensor linear(Tape& tape, const Tensor& input, const Dense& dense, Activation activation) {
  const Adapter& adapter = dense.weight->adapter;
  if (tape.tracer != nullptr && adapter.down != nullptr)
    throw Error("an adapter must be merged before export");
  if (tape.tracer != nullptr) return tape.tracer->linear(input, dense, activation);
  const DType dtype = dense.precise ? DType::f32 : tape.backend().operand_type();
  if (adapter.down == nullptr) return project(tape, input, dense, dtype, activation);
  const Tensor shared{input.value, operand_of(tape, input, dtype), input.slot};
  const Tensor base = project(tape, shared, dense, dtype);
  const Tensor narrow = project(tape, shared, {adapter.down, nullptr, dense.precise, dense.of_table}, dtype);
  const Tensor update = project(tape, narrow, {adapter.up, nullptr, dense.precise, dense.of_table}, dtype);
  return activate(tape, add(tape, update, {}, base, adapter.scale), activation, dtype);
}

Tensor gated_activation(Tape& tape, const Tensor& input, Activation activation) {
  if (tape.tracer != nullptr) return tape.tracer->gated_activation(input, activation);
  Tensor output{tape.arena().allocate(input.value.dtype, input.value.rows, input.value.cols / 2)};
  tape.backend().gated_activate({input.value, activation, output.value});
  const int slot = tape.read(input);
  if (!tape.wants({slot})) return output;

  tape.record(output, [&tape, values = input.value, activation, slot](const Buffer& gradient) {
    Buffer to_input = tape.like(values);
    tape.backend().gated_activate_backward({values, activation, gradient}, to_input);
    tape.add_gradient(slot, std::move(to_input));
  });
  return output;
}

Tensor in_f32(Tape& tape, const Tensor& input) {
  if (tape.tracer != nullptr || input.value.dtype == DType::f32) return input;
  Tensor output{converted(tape, input.value, DType::f32), input.value};
  const int slot = tape.read(input);
  if (!tape.wants({slot})) return output;

  tape.record(output, [&tape, slot, dtype = input.value.dtype](const Buffer& gradient) {
    tape.add_gradient(slot, converted(tape, gradient, dtype));
  });
  return output;
}

Tensor add(Tape& tape, const Tensor& branch, const Dropout& dropout, const Tensor& residual, float scale) {
  if (tape.tracer != nullptr) return tape.tracer->add(branch, residual, scale);
  Tensor output{copy_of(tape, residual.value, DType::f32)};
  tape.backend().elementwise({.input = branch.value,
                              .dropout = dropout,
                              .output = output.value,
                              .accumulate = true,
                              .scale = scale});
  const int branch_slot = tape.read(branch);
  const int residual_slot = tape.read(residual);
  if (!tape.wants({branch_slot, residual_slot})) return output;

  tape.record(output, [=, &tape, branch_type = branch.value.dtype,
                       residual_type = residual.value.dtype](const Buffer& gradient) {
    tape.add_gradient(branch_slot, copy_of(tape, gradient, branch_type, dropout, scale));
    tape.add_gradient(residual_slot, converted(tape, gradient, residual_type));
  });
  return output;
}

Tensor add_norm(Tape& tape, const Tensor& branch, const Dropout& dropout, const Tensor& residual,
                const Norm& norm) {
  if (tape.tracer != nullptr) return tape.tracer->add_norm(branch, residual, norm);
  const Index rows = branch.value.rows;
  const Index width = branch.value.cols;
  const DType dtype = tape.backend().operand_type();
  const int branch_slot = tape.read(branch);
  const int residual_slot = tape.read(residual);
  const bool recorded = tape.wants({branch_slot, residual_slot}, {norm.gain, norm.bias});
  Tensor output{tape.arena().allocate(DType::f32, rows, width)};
  if (dtype != DType::f32) output.operand = tape.arena().allocate(dtype, rows, width);
  const Buffer normalized = recorded ? tape.arena().allocate(dtype, rows, width) : Buffer();
  const Buffer inverse = recorded ? tape.arena().allocate(DType::f32, rows, 1) : Buffer();
  const Matrix bias = norm.bias != nullptr ? norm.bias->value : Matrix();
  tape.backend().add_norm({branch.value, dropout, residual.value, norm.gain->value, bias, norm.epsilon,
                           output.value, output.operand, normalized, inverse});
  if (!recorded) return output;

  const auto step_back = [=, &tape, branch_type = branch.value.dtype](const Buffer& gradient) {
    Buffer to_branch = tape.arena().allocate(branch_type, rows, width);
    Buffer to_residual = residual_slot != Tensor::kConstant ? tape.like(gradient) : Buffer();
    Buffer spare;
    const auto [to_gain, to_bias] = gradients_of(tape, *norm.gain, norm.bias, spare);
    tape.backend().add_norm_backward({gradient, normalized, inverse, norm.gain->value, dropout, to_branch,
                                      to_residual, to_gain, to_bias, tape.accumulating()});
    tape.add_gradient(branch_slot, std::move(to_branch));
    tape.add_gradient(residual_slot, std::move(to_residual));
  };
  tape.record(output, step_back, {norm.gain, norm.bias});
  return output;
}

Tensor dropout(Tape& tape, const Tensor& input, const Dropout& mask) {
  if (!mask.active()) return input;
  Tensor output{copy_of(tape, input.value, input.value.dtype, mask)};
  const int slot = tape.read(input);
  if (!tape.wants({slot})) return output;

  tape.record(output, [&tape, mask, slot](const Buffer& gradient) {
    tape.add_gradient(slot, copy_of(tape, gradient, gradient.dtype, mask));
  });
  return output;
}

Tensor first_tokens(Tape& tape, const Tensor& input, const PackedBatch& batch) {
  if (tape.tracer != nullptr) return tape.tracer->first_tokens(input);
  const auto rows = batch.first_rows();
  Tensor output{tape.arena().allocate(DType::f32, static_cast<Index>(rows.size()), input.value.cols)};
  tape.backend().gather({.table = input.value, .indices = rows, .output = output.value});
  const int slot = tape.read(input);
  if (!tape.wants({slot})) return output;

  tape.record(output, [&tape, rows, slot, all_rows = input.value.rows](const Buffer& gradient) {
    Buffer& total = tape.gradient(slot);
    if (!total) {
      total = tape.arena().allocate(DType::f32, all_rows, gradient.cols);
      tape.backend().zero(total);
    }
    tape.backend().scatter_add({gradient, rows, total});
  });
  return output;
}

Tensor pool(Tape& tape, const Tensor& input, const Sequences& sequences, bool with_maximum) {
  if (tape.tracer != nullptr) return tape.tracer->pool(input, with_maximum);
  Tensor output{
      tape.arena().allocate(DType::f32, sequences.count(), input.value.cols * (with_maximum ? 2 : 1))};
  tape.backend().pool({input.value, sequences, output.value});
  const int slot = tape.read(input);
  if (!tape.wants({slot})) return output;

  tape.record(output, [&tape, values = input.value, sequences, slot](const Buffer& gradient) {
    Buffer spread = tape.like(values);
    tape.backend().pool_backward({values, sequences, gradient}, spread);
    tape.add_gradient(slot, std::move(spread));
  });
  return output;
}

}  // namespace tamis::nn

#include "autograd/functions.hpp"

#include <utility>

#include "autograd/tracer.hpp"
#include "tamis/error.hpp"

namespace tamis::nn {
namespace {

Buffer copy_of(Tape& tape, const Matrix& values, DType dtype, const Dropout& dropout = {}) {
  Buffer copy = tape.arena().allocate(dtype, values.rows, values.cols);
  tape.backend().elementwise({.input = values, .dropout = dropout, .output = copy});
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

// A dense layer without its adapters. `dtype` is that of its operands.
Tensor project(Tape& tape, const Tensor& input, const Dense& dense, DType dtype, DType output_type,
               Activation activation = Activation::none) {
  const Parameter& weight = *dense.weight;
  if (tape.watcher && !dense.of_table) tape.watcher(weight, input.value);
  if (weight.int8 && !tape.recording()) {
    Tensor output{tape.arena().allocate(output_type, input.value.rows, weight.value.rows)};
    tape.backend().int8_linear({input.value, weight.int8, activation, output.value});
    return output;
  }
  const Buffer operand = operand_of(tape, input, dtype);
  const int slot = tape.read(input);
  const bool recorded = tape.wants({slot}, {&weight, dense.bias});
  Tensor output{tape.arena().allocate(output_type, operand.rows, weight.value.rows)};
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
    matmuls.input_gradient({gradient, dense.weight->value, tape.take_slope(slot), total, started,
                            dense.weight->prepared, dense.weight->prepared_back});
  };
  tape.record(output, step_back, {&weight, dense.bias}, std::move(slope));
  return output;
}

// Adds to `sums` in place. `input` has its operand, and the gradient that comes back is of that type too. The
// matmuls are too thin to gain by rounding to integers.
Tensor add_adapter(Tape& tape, const Tensor& sums, const Tensor& input, const Adapter& adapter,
                   bool of_table) {
  Backend& backend = tape.backend();
  const Buffer& operand = input.operand;
  const auto own_columns = [adapter](const Matrix& all) {
    return all.col_range(adapter.first_output, adapter.up->value.cols);
  };
  const auto narrowed = [&backend, adapter](const Matrix& wide, const Parameter& weight,
                                            const Matrix& target) {
    backend.linear({.input = wide, .weight = weight.value, .output = target});
    backend.elementwise({.input = target, .output = target, .scale = adapter.scale});
  };
  // input_gradient() is the matmul that can add to its result.
  const auto widened = [&backend](const Matrix& narrow, const Parameter& weight, const Matrix& target,
                                  bool adds) {
    backend.input_gradient(
        {.output_gradient = narrow, .weight = weight.value, .input_gradient = target, .accumulate = adds});
  };
  const Buffer narrow = tape.arena().allocate(operand.dtype, operand.rows, adapter.down->value.rows);
  const auto compute = [&] {
    narrowed(operand, *adapter.down, narrow);
    widened(narrow, *adapter.up, own_columns(sums.value), /*adds=*/true);
  };
  // Recalled sums have the branch in them already.
  of_table ? compute() : tape.replay().fill(narrow, {}, compute);
  Tensor output{sums.value};
  const int sums_slot = tape.read(sums);
  const int slot = tape.read(input);
  if (!tape.wants({sums_slot, slot}, {adapter.down, adapter.up})) return output;

  const auto step_back = [=, &tape, &backend, input_type = input.value.dtype](const Buffer& gradient) {
    const Buffer to_narrow = tape.like(narrow);
    narrowed(own_columns(gradient), *adapter.up, to_narrow);
    if (adapter.up->trainable())
      backend.weight_gradient({narrow, own_columns(gradient), adapter.up->gradient, {}, tape.accumulating()});
    if (adapter.down->trainable())
      backend.weight_gradient({to_narrow, operand, adapter.down->gradient, {}, tape.accumulating()});
    tape.add_gradient(sums_slot, gradient);
    if (slot == Tensor::kConstant) return;
    Buffer& total = tape.gradient(slot);
    const bool started = static_cast<bool>(total);
    if (!started) total = tape.arena().allocate(input_type, operand.rows, operand.cols);
    widened(to_narrow, *adapter.down, total, started);
  };
  tape.record(output, step_back, {adapter.down, adapter.up});
  return output;
}

// `input` holds a matmul's sums in f32, and their gradient stays in `dtype`, as its backward step reads it.
Tensor activate(Tape& tape, const Tensor& input, Activation activation, DType dtype) {
  const int slot = tape.read(input);
  const bool recorded = tape.wants({slot});
  Tensor output{tape.arena().allocate(dtype, input.value.rows, input.value.cols)};
  Buffer slope = recorded ? tape.like(output.value) : Buffer();
  tape.backend().activate({input.value, activation, output.value, slope});
  const auto step_back = [&tape, slot](const Buffer& gradient) { tape.add_gradient(slot, gradient); };
  if (recorded) tape.record(output, step_back, {}, std::move(slope));
  return output;
}

}  // namespace

Tensor linear(Tape& tape, const Tensor& input, const Dense& dense, Activation activation) {
  const std::vector<Adapter>& adapters = dense.weight->adapters;
  if (tape.tracer != nullptr && !adapters.empty()) throw Error("an adapter must be merged before export");
  if (tape.tracer != nullptr) return tape.tracer->linear(input, dense, activation);
  const DType dtype = dense.precise ? DType::f32 : tape.backend().operand_type();
  if (adapters.empty()) return project(tape, input, dense, dtype, dtype, activation);
  const Tensor shared{input.value, operand_of(tape, input, dtype), input.slot};
  const bool activated = activation != Activation::none;
  Tensor sums = project(tape, shared, dense, dtype, activated ? DType::f32 : dtype);
  for (const Adapter& adapter : adapters) sums = add_adapter(tape, sums, shared, adapter, dense.of_table);
  return activated ? activate(tape, sums, activation, dtype) : sums;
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

Tensor add(Tape& tape, const Tensor& branch, const Dropout& dropout, const Tensor& residual) {
  if (tape.tracer != nullptr) return tape.tracer->add(branch, residual);
  Tensor output{copy_of(tape, residual.value, DType::f32)};
  tape.backend().elementwise(
      {.input = branch.value, .dropout = dropout, .output = output.value, .accumulate = true});
  const int branch_slot = tape.read(branch);
  const int residual_slot = tape.read(residual);
  if (!tape.wants({branch_slot, residual_slot})) return output;

  tape.record(output, [=, &tape, branch_type = branch.value.dtype,
                       residual_type = residual.value.dtype](const Buffer& gradient) {
    tape.add_gradient(branch_slot, copy_of(tape, gradient, branch_type, dropout));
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

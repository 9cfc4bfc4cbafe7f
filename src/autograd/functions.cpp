#include "autograd/functions.hpp"

#include <algorithm>

namespace tamis::nn {
namespace {

Buffer converted(Tape& tape, const Tensor& tensor, DType dtype) {
  if (tensor.value.dtype == dtype) return tensor.value;
  if (tensor.operand && tensor.operand.dtype == dtype) return tensor.operand;
  Buffer copy = tape.arena().allocate(dtype, tensor.value.rows, tensor.value.cols);
  tape.backend().elementwise({.input = tensor.value, .output = copy});
  return copy;
}

// Adds one table's rows to `sum`, or starts it.
Tensor add_lookup(Tape& tape, const Tensor& sum, const Lookup& lookup) {
  const Parameter& table = *lookup.table;
  const auto wanted = lookup.rows.values();
  const auto count = static_cast<Index>(wanted.size());
  Tensor output{sum.value ? sum.value : tape.arena().allocate(DType::f32, count, table.value.cols)};
  bool started = static_cast<bool>(sum.value);
  Indices rows = lookup.rows;
  std::int32_t padding_row = lookup.padding_row;
  if (table.untouched) {
    rows = Indices(tape, count);
    const Indices others(tape, count);
    for (Index i = 0; i < count; ++i) {
      rows.values()[i] = table.slots[wanted[i]];
      others.values()[i] = rows.values()[i] < 0 ? wanted[i] : -1;
    }
    if (padding_row >= 0) padding_row = table.slots[padding_row];
    tape.backend().gather({table.untouched, others.values(), static_cast<float>(table.untouched_scale),
                           output.value, std::exchange(started, true)});
  }
  tape.backend().gather(
      {.table = table.value, .indices = rows.values(), .output = output.value, .accumulate = started});

  const int sum_slot = tape.read(sum);
  if (!tape.wants({sum_slot}, table.trainable())) return output;
  tape.record(output, [&tape, &table, rows, padding_row, sum_slot](const Buffer& gradient) {
    if (table.trainable()) {
      if (!tape.accumulating()) tape.backend().zero(table.gradient);
      tape.backend().scatter_add({gradient, rows.values(), table.gradient, padding_row});
    }
    tape.add_gradient(sum_slot, gradient);
  });
  return output;
}

op::QueryKeyValue split_projections(const Matrix& projected, const Matrix& query) {
  const Index width = query ? query.cols : projected.cols / 3;
  return {query ? query : projected.col_range(0, width),
          projected.col_range(projected.cols - 2 * width, width),
          projected.col_range(projected.cols - width, width)};
}

}  // namespace

Indices::Indices(Tape& tape, std::span<const std::int32_t> values)
    : Indices(tape, static_cast<Index>(values.size())) {
  std::ranges::copy(values, this->values().begin());
}

Tensor embed(Tape& tape, std::span<const Lookup> lookups) {
  Tensor sum = tape.word_vectors ? tape.word_vectors(*lookups.front().table) : Tensor();
  for (const Lookup& lookup : lookups.subspan(sum.value ? 1 : 0)) sum = add_lookup(tape, sum, lookup);
  return sum;
}

Tensor linear(Tape& tape, const Tensor& input, const Dense& dense, Activation activation) {
  const Parameter& weight = *dense.weight;
  const DType dtype = dense.precise ? DType::f32 : tape.backend().operand_type();
  if (tape.watcher) tape.watcher(weight, input.value);
  if (weight.int8 && !tape.recording()) {
    Tensor output{tape.arena().allocate(dtype, input.value.rows, weight.value.rows)};
    tape.backend().int8_linear({input.value, weight.int8, activation, output.value});
    return output;
  }
  const Buffer operand = converted(tape, input, dtype);
  const int slot = tape.read(input);
  const bool recorded = tape.wants({slot}, weight.trainable());
  Tensor output{tape.arena().allocate(dtype, operand.rows, weight.value.rows)};
  Buffer slope = recorded && activation != Activation::none ? tape.like(output.value) : Buffer();
  Matmuls& matmuls = tape.matmuls(dense);
  tape.replay().fill(tape.backend(), output.value, slope, [&] {
    const Matrix& bias = dense.bias->prepared ? dense.bias->prepared : dense.bias->value;
    matmuls.linear({operand, weight.value, weight.prepared, bias, activation, output.value, slope});
  });
  if (!recorded) return output;

  const auto step_back = [&tape, &matmuls, dense, kept = weight.trainable() ? operand : Buffer(), slot,
                          input_type = input.value.dtype](const Buffer& gradient) {
    if (dense.weight->trainable()) {
      matmuls.weight_gradient(
          {gradient, kept, dense.weight->gradient, dense.bias->gradient, tape.accumulating()});
      tape.gradients_made(*dense.weight, *dense.bias);
    }
    if (slot == Tensor::kConstant) return;
    Buffer& total = tape.gradient(slot);
    const bool started = static_cast<bool>(total);
    if (!started) total = tape.arena().allocate(input_type, gradient.rows, dense.weight->value.cols);
    matmuls.input_gradient(
        {gradient, dense.weight->value, tape.take_slope(slot), total, started, dense.weight->prepared});
  };
  tape.record(output, step_back, std::move(slope));
  return output;
}

Tensor add_norm(Tape& tape, const Tensor& branch, const Dropout& dropout, const Tensor& residual,
                const Norm& norm) {
  const Index rows = branch.value.rows;
  const Index width = branch.value.cols;
  const DType dtype = tape.backend().operand_type();
  const int branch_slot = tape.read(branch);
  const int residual_slot = tape.read(residual);
  const bool recorded = tape.wants({branch_slot, residual_slot}, norm.gain->trainable());
  Tensor output{tape.arena().allocate(DType::f32, rows, width)};
  if (dtype != DType::f32) output.operand = tape.arena().allocate(dtype, rows, width);
  const Buffer normalized = recorded ? tape.arena().allocate(dtype, rows, width) : Buffer();
  const Buffer inverse = recorded ? tape.arena().allocate(DType::f32, rows, 1) : Buffer();
  tape.backend().add_norm({branch.value, dropout, residual.value, norm.gain->value, norm.bias->value,
                           norm.epsilon, output.value, output.operand, normalized, inverse});
  if (!recorded) return output;

  tape.record(output, [=, &tape, branch_type = branch.value.dtype](const Buffer& gradient) {
    Buffer to_branch = tape.arena().allocate(branch_type, rows, width);
    Buffer to_residual = residual_slot != Tensor::kConstant ? tape.like(gradient) : Buffer();
    tape.backend().add_norm_backward({gradient, normalized, inverse, norm.gain->value, dropout, to_branch,
                                      to_residual, norm.gain->gradient, norm.bias->gradient,
                                      tape.accumulating()});
    tape.gradients_made(*norm.gain, *norm.bias);
    tape.add_gradient(branch_slot, std::move(to_branch));
    tape.add_gradient(residual_slot, std::move(to_residual));
  });
  return output;
}

Tensor attention(Tape& tape, const Tensor& projected, const Tensor& query,
                 const AttentionSettings& settings) {
  const op::QueryKeyValue input = split_projections(projected.value, query.value);
  Tensor output{tape.like(input.query)};
  const auto arguments = [input, settings](const Matrix& result) {
    return op::Attention{input, settings.queries, settings.keys, settings.heads, settings.dropout, result};
  };
  if (tape.attention_watcher) tape.attention_watcher(arguments({}));
  tape.replay().fill(tape.backend(), output.value, {},
                     [&] { tape.backend().attention(arguments(output.value)); });
  if (!tape.wants({tape.read(projected), tape.read(query)})) return output;

  tape.record(output, [&tape, projected, query, arguments](const Buffer& gradient) {
    Buffer to_projected = tape.like(projected.value);
    Buffer to_query = query.value ? tape.like(query.value) : Buffer();
    tape.backend().attention_backward(arguments(gradient), split_projections(to_projected, to_query));
    tape.add_gradient(projected.slot, std::move(to_projected));
    tape.add_gradient(query.slot, std::move(to_query));
  });
  return output;
}

Tensor dropout(Tape& tape, const Tensor& input, const Dropout& mask) {
  if (!mask.active()) return input;
  const auto masked = [&tape, mask](const Matrix& values) {
    Buffer result = tape.like(values);
    tape.backend().elementwise({.input = values, .dropout = mask, .output = result});
    return result;
  };
  Tensor output{masked(input.value)};
  const int slot = tape.read(input);
  if (tape.wants({slot})) {
    tape.record(output,
                [&tape, masked, slot](const Buffer& gradient) { tape.add_gradient(slot, masked(gradient)); });
  }
  return output;
}

Tensor select_rows(Tape& tape, const Tensor& input, std::span<const std::int32_t> rows) {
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

#include "backend/cuda/launches.hpp"

namespace tamis::cuda {
namespace {

// `matrix` itself, or a copy that `holder` keeps.
Matrix in_type(Launcher& launcher, const Matrix& matrix, DType dtype, Buffer& holder) {
  if (!matrix || matrix.dtype == dtype) return matrix;
  holder = launcher.scratch.allocate(dtype, matrix.rows, matrix.cols);
  launcher.elementwise({.input = matrix, .output = holder});
  return holder;
}

// cuBLASLt can widen its result, but not narrow it.
bool can_write(DType operand, const Matrix& output) {
  return output.dtype == operand || output.dtype == DType::f32;
}

}  // namespace

Mask Launcher::mask(const Dropout& dropout) {
  if (!dropout.active()) return {};
  return {queue.stage(dropout.keys), Dropout::mix(dropout.site + 1), dropout.threshold(), dropout.scale()};
}

void Launcher::elementwise(const op::Elementwise& a) {
  queue.launch(
      thread_per_quad(a.output),
      Elementwise{
          {}, view(a.input), view(a.multiplier), view(a.output), mask(a.dropout), a.accumulate, a.scale});
}

void Launcher::activate(const op::Activate& a, const Matrix& bias) {
  queue.launch(
      thread_per_quad(a.output),
      Activate{
          {}, view(a.input), view(bias), view(a.output), view(a.slope), static_cast<Index>(a.activation)});
}

void Launcher::gated_activate(const op::GatedActivate& a, const Matrix& input_gradient) {
  const auto half = [&](const Matrix& whole, Index which) {
    return view(whole.col_range(which * a.output.cols, a.output.cols));
  };
  queue.launch(thread_per_quad(a.output), GatedActivate{{},
                                                        half(a.input, 0),
                                                        half(a.input, 1),
                                                        view(a.output),
                                                        half(input_gradient, 0),
                                                        half(input_gradient, 1),
                                                        static_cast<Index>(a.activation)});
}

void Launcher::column_sums(const Matrix& input, const Matrix& sums, bool accumulate, const Matrix& factor,
                           const Matrix& weighted_sums) {
  const auto [slices, slice_rows] = slices_of(input.rows);
  const Grid blocks = grid(column_blocks(input.cols), slices);
  if (slices == 1) {
    return queue.launch(blocks, ColumnSums{view(input), view(sums), view(factor), view(weighted_sums),
                                           slice_rows, accumulate});
  }
  const Buffer plain = sums ? scratch.allocate(DType::f32, slices, input.cols) : Buffer();
  const Buffer weighted = factor ? scratch.allocate(DType::f32, slices, input.cols) : Buffer();
  queue.launch(blocks, ColumnSums{view(input), view(plain), view(factor), view(weighted), slice_rows, 0});
  if (sums) column_sums(plain, sums, accumulate);
  if (factor) column_sums(weighted, weighted_sums, accumulate);
}

void Launcher::linear(const op::Linear& a) {
  Buffer rounded_weight;
  const Factor weight{in_type(*this, a.prepared ? a.prepared : a.weight, a.input.dtype, rounded_weight),
                      true};
  if (a.activation == op::Activation::none && !a.slope &&
      suits_bias_epilogue(a.input, weight.matrix, a.output)) {
    Buffer rounded_bias;
    const Matrix bias = in_type(*this, a.bias, a.output.dtype, rounded_bias);
    if (alignment_of(bias.data) >= 16)
      return queue.multiply(matmul_of({a.input}, weight, a.output, bias, false));
  }
  // cuBLASLt's own GELU is the approximation by tanh. As on the processor, the sums are activated unrounded.
  const Buffer sums = scratch.allocate(DType::f32, a.output.rows, a.output.cols);
  queue.multiply(matmul_of({a.input}, weight, sums, {}, false));
  activate({sums, a.activation, a.output, a.slope}, a.bias);
}

void Launcher::input_gradient(const op::InputGradient& a) {
  Buffer rounded_weight;
  const DType operand = a.output_gradient.dtype;
  const Factor weight{in_type(*this, a.prepared ? a.prepared : a.weight, operand, rounded_weight)};
  const Matrix& target = a.input_gradient;
  if (can_write(operand, target) && !(a.multiplier && a.accumulate)) {
    queue.multiply(matmul_of({a.output_gradient}, weight, target, {}, a.accumulate));
    if (a.multiplier) elementwise({.input = target, .multiplier = a.multiplier, .output = target});
    return;
  }
  const Buffer sums = scratch.allocate(DType::f32, target.rows, target.cols);
  queue.multiply(matmul_of({a.output_gradient}, weight, sums, {}, false));
  elementwise({.input = sums, .multiplier = a.multiplier, .output = target, .accumulate = a.accumulate});
}

void Launcher::weight_gradient(const op::WeightGradient& a) {
  queue.multiply(matmul_of({a.output_gradient, true}, {a.input}, a.weight_gradient, {}, a.accumulate));
  if (a.bias_gradient) column_sums(a.output_gradient, a.bias_gradient, a.accumulate);
}

void Launcher::int8_linear(const op::Int8Linear& a) {
  const Int8Weight& weight = a.weight;
  const Index tokens = a.input.rows;
  const Buffer levels =
      scratch.allocate(DType::i8, tokens, round_up(a.input.cols, Int8Weight::kInputsPerWord));
  const Buffer ranges = scratch.allocate(DType::f32, tokens, 2);
  const Buffer sums = scratch.allocate(DType::f32, tokens, a.output.cols);
  queue.launch(
      warp_per_row(tokens),
      RoundTokens{
          {}, view(a.input), view(weight.input_shift), view(weight.input_scale), view(levels), view(ranges)});
  queue.launch(grid(ceil_div(tokens, Int8Matmul::kTokens), ceil_div(sums.cols, Int8Matmul::kThreads)),
               Int8Matmul{view(levels), view(ranges), view(weight.values), view(weight.scales),
                          view(weight.sums), view(sums)});
  activate({sums, a.activation, a.output, {}}, weight.bias);
}

}  // namespace tamis::cuda

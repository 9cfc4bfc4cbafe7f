#include "backend/cpu/linear.hpp"

#include <algorithm>

#include "backend/cpu/path_basis.hpp"
#include "backend/cpu/rounding.hpp"

namespace tamis::cpu {
namespace {

// The sums of so many rows wait in the cache for their epilogue.
constexpr Index kTileRows = 192;

struct Matmul {
  Matrix left;
  Unpacked right;
  Matrix prepared;  // `right` as panels; if absent, each task packs its own part
  Epilogue epilogue;
  Matrix depth_scale;  // optional: `left` was multiplied by it before it was rounded
};

// A task's share of the output.
struct TaskShape {
  Index rows;
  Index cols;
};

// Wide tasks read the left side fewer times, and tall ones pack the right side fewer times; but every thread
// needs an equal share.
TaskShape task_shape(const Matmul& matmul, Index threads) {
  const Index rows = matmul.left.rows;
  const Index cols = matmul.epilogue.output.cols;
  if (matmul.prepared && streams_weights(matmul.left))
    return {rows, round_up(ceil_div(cols, threads), kPanelWidth)};
  for (Index width = kWidestTile; width >= kPanelWidth; width -= kPanelWidth) {
    const Index tasks = ceil_div(cols, width);
    if (tasks >= 8 * threads || (cols % width == 0 && tasks % threads == 0)) return {rows, width};
  }
  const Index parts = ceil_div(4 * threads, ceil_div(cols, kPanelWidth));
  return {std::max(round_up(ceil_div(rows, parts), kStripRows), 8 * kStripRows), kPanelWidth};
}

void multiply_tile(const Kernels& kernels, Worker& worker, const Matrix& left, const Panels& right,
                   const Epilogue& epilogue) {
  const Matrix& output = epilogue.output;
  const bool direct = left.dtype != DType::i8 && !epilogue.bias && !epilogue.multiplier &&
                      output.dtype == DType::f32 && output.cols % kWidestVector == 0;
  const Matrix sums = direct ? output : worker.sums.matrix(DType::f32, output.rows, output.cols);
  if (worker.onednn && left.dtype != DType::i8) {
    worker.onednn->multiply(left, right, sums, direct && epilogue.accumulate);
    if (!direct) kernels.finish(sums, epilogue);
  } else {
    multiply_panels(kernels, left, right, sums, direct && epilogue.accumulate, direct ? nullptr : &epilogue);
  }
}

void run_matmul(Workers& workers, const Matmul& matmul) {
  const Matrix& output = matmul.epilogue.output;
  const Panels whole{reinterpret_cast<Word*>(matmul.prepared.data), matmul.left.dtype,
                     matmul.prepared ? matmul.left.cols : matmul.right.depth(), output.cols};
  const TaskShape shape = task_shape(matmul, workers.pool.size());
  const Index across = ceil_div(output.cols, shape.cols);
  workers.pool.run(across * ceil_div(output.rows, shape.rows), [&](Index task, int thread) {
    Worker& worker = workers.each[thread];
    const Index col = task % across * shape.cols;
    Panels right{nullptr, whole.dtype, whole.depth, std::min(shape.cols, output.cols - col)};
    Epilogue epilogue = matmul.epilogue.block(0, output.rows, col, right.cols);
    const Unpacked source = matmul.right.col_range(col, right.cols);
    right.data = matmul.prepared ? whole.col_range(col, right.cols).data : worker.panels.words(right.words());
    if (!matmul.prepared && right.dtype == DType::i8) {
      epilogue.dequantize.columns = round_panels(workers.kernels, worker, source, matmul.depth_scale, right);
    } else if (!matmul.prepared) {
      pack_panels(workers.kernels, source, right);
    }
    const Index end = std::min(output.rows, (task / across + 1) * shape.rows);
    for (Index row = task / across * shape.rows; row < end; row += kTileRows) {
      const Index rows = std::min(kTileRows, end - row);
      multiply_tile(workers.kernels, worker, matmul.left.row_range(row, rows), right,
                    epilogue.block(row, rows, 0, right.cols));
    }
  });
}

Matmul with_rounded_rows(Workers& workers, Matmul matmul) {
  if (!workers.int8_is_faster) return matmul;
  // Activations have outliers in a few fixed channels. Gradients round well enough as they are.
  const Matrix smoothing = matmul.right.transposed ? find_smoothing(workers, matmul.left) : Matrix();
  matmul.depth_scale = smoothing.row_range(1, 1);
  const RoundedRows left = round_rows(
      workers, matmul.left, {.input_shift = smoothing.row_range(0, 1), .input_scale = matmul.depth_scale});
  matmul.left = left.levels;
  matmul.epilogue.dequantize.ranges = left.ranges;
  return matmul;
}

// Few points leave nothing to save, bf16's rounding hides the path's shape, and oneDNN's results depend on a
// row's place.
bool follows_path(const Workers& workers, const Matmul& matmul, Index points) {
  return points >= 16 && matmul.left.dtype == DType::f32 && !workers.each.front().onednn;
}

// Multiplies only each token's basis, and mixes the results as the token's rows mix the basis.
void run_along_path(Workers& workers, const Matmul& matmul, Index points, float error) {
  const PathBasis basis = find_path_basis(workers, matmul.left, points, error);
  const Index cols = matmul.epilogue.output.cols;
  const Matrix images = workers.images.matrix(DType::f32, basis.vectors.rows, cols);
  run_matmul(workers, {basis.vectors, matmul.right, matmul.prepared, {.output = images}});
  const Index tokens = std::ssize(basis.tokens);
  workers.pool.run(tokens, [&](Index token, int thread) {
    Worker& worker = workers.each[thread];
    const auto& [first, shares] = basis.tokens[token];
    Epilogue own = matmul.epilogue;
    for (Matrix* matrix : {&own.multiplier, &own.output, &own.slope})
      *matrix = rows_of_token(*matrix, token, tokens);
    Panels right{nullptr, DType::f32, shares.cols, cols};
    right.data = worker.panels.words(right.words());
    pack_panels(workers.kernels, {images.row_range(first, shares.cols)}, right);
    for (Index row = 0; row < points; row += kStripRows) {
      const Index rows = std::min(kStripRows, points - row);
      multiply_tile(workers.kernels, worker, shares.row_range(row, rows), right,
                    own.block(row, rows, 0, cols));
    }
  });
}

}  // namespace

Buffer prepare_weight(Workers& workers, const Matrix& weight, DType operand, Arena& arena) {
  Panels panels{nullptr, operand, weight.cols, weight.rows};
  // The kernels compute the unused columns of a ragged last panel too, and numbers are quicker than
  // leftovers.
  Buffer buffer = weight.rows % kPanelWidth == 0 ? arena.allocate(DType::f32, 1, panels.words())
                                                 : arena.zeros(1, panels.words());
  panels.data = reinterpret_cast<Word*>(buffer.data);
  workers.pool.run_ranges(weight.rows, kPanelWidth, [&](Index begin, Index end, int) {
    pack_panels(workers.kernels, {weight.row_range(begin, end - begin), /*transposed=*/true},
                panels.col_range(begin, end - begin));
  });
  return buffer;
}

void run_linear(Workers& workers, const op::Linear& args) {
  const Matmul matmul{
      .left = args.input,
      .right = {args.weight, /*transposed=*/true},
      .prepared = args.prepared,
      .epilogue = {
          .bias = args.bias, .activation = args.activation, .output = args.output, .slope = args.slope}};
  if (args.rough && follows_path(workers, matmul, args.path_points))
    return run_along_path(workers, matmul, args.path_points, op::kPathError);
  run_matmul(workers, args.rough && !args.prepared ? with_rounded_rows(workers, matmul) : matmul);
}

void run_int8_linear(Workers& workers, const op::Int8Linear& args) {
  const Int8Weight& weight = args.weight;
  const RoundedRows left = round_rows(workers, args.input, weight);
  run_matmul(workers, {.left = left.levels,
                       .prepared = weight.values,
                       .epilogue = {.bias = weight.bias,
                                    .activation = args.activation,
                                    .output = args.output,
                                    .dequantize = {left.ranges, {weight.scales, weight.sums}}}});
}

void run_input_gradient(Workers& workers, const op::InputGradient& args) {
  const Matmul matmul{
      .left = args.output_gradient,
      .right = {args.weight},
      .epilogue = {
          .multiplier = args.multiplier, .output = args.input_gradient, .accumulate = args.accumulate}};
  if (args.rough && follows_path(workers, matmul, args.path_points))
    return run_along_path(workers, matmul, args.path_points, op::kPathGradientError);
  run_matmul(workers, args.rough ? with_rounded_rows(workers, matmul) : matmul);
}

void run_weight_gradient(Workers& workers, const op::WeightGradient& args) {
  const Matrix& gradient = args.output_gradient;
  Matmul matmul{.right = {args.input},
                .epilogue = {.output = args.weight_gradient, .accumulate = args.accumulate}};
  if (args.rough && workers.int8_is_faster) {
    const RoundedRows left = round_columns_as_rows(workers, gradient, args.bias_gradient, args.accumulate);
    matmul.left = left.levels;
    matmul.epilogue.dequantize.ranges = left.ranges;
    return run_matmul(workers, matmul);
  }
  // Here the depth is the number of tokens. Padding it spares oneDNN a compilation for each batch.
  const Index depth = round_up(gradient.rows, Panels::kDepthStep * elements_per_word(gradient.dtype));
  const Matrix turned = workers.shared.matrix(gradient.dtype, gradient.cols, depth);
  workers.pool.run_ranges(gradient.cols, kPanelWidth, [&](Index begin, Index end, int) {
    const Matrix columns = gradient.col_range(begin, end - begin);
    transpose_matrix(workers.kernels, columns, turned.row_range(begin, end - begin));
    workers.kernels.column_sums(columns, args.bias_gradient.col_range(begin, end - begin), args.accumulate);
  });
  matmul.left = turned;
  run_matmul(workers, matmul);
}

}  // namespace tamis::cpu

#include "backend/cpu/linear.hpp"

#include <algorithm>
#include <cstring>

namespace tamis::cpu {
namespace {

// The sums of so many rows wait in the cache for their epilogue.
constexpr Index kTileRows = 192;
constexpr Index kWidestTile = 3 * kPanelWidth;

struct Product {
  Matrix left;
  Unpacked right;
  Matrix prepared;  // `right` as panels; if absent, each task packs its own part
  Epilogue epilogue;
};

// A task's share of the output.
struct TaskShape {
  Index rows;
  Index cols;
};

// Wide tasks read the left side fewer times, and tall ones pack the right side fewer times; but every thread
// needs an equal share.
TaskShape task_shape(const Matrix& left, Index cols, Index threads) {
  const Index rows = left.rows;
  if (streams_weights(left)) return {rows, round_up(ceil_div(cols, threads), kPanelWidth)};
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
  const bool direct =
      !epilogue.bias && !epilogue.gate && output.dtype == DType::f32 && output.cols % kWidestVector == 0;
  const Matrix sums = direct ? output : worker.sums.matrix(DType::f32, output.rows, output.cols);
  if (worker.onednn && left.dtype != DType::i8) {
    worker.onednn->multiply(left, right, sums, direct && epilogue.accumulate);
  } else {
    multiply_panels(kernels, left, right, sums, direct && epilogue.accumulate);
  }
  if (!direct) kernels.finish(sums, epilogue);
}

void run_product(Workers& workers, const Product& product) {
  const Matrix& output = product.epilogue.output;
  const Panels whole{reinterpret_cast<Word*>(product.prepared.data), product.left.dtype,
                     product.prepared ? product.left.cols : product.right.depth(), output.cols};
  const TaskShape shape = task_shape(product.left, output.cols, workers.pool.size());
  const Index across = ceil_div(output.cols, shape.cols);
  workers.pool.run(across * ceil_div(output.rows, shape.rows), [&](Index task, int thread) {
    Worker& worker = workers.each[thread];
    const Index col = task % across * shape.cols;
    Panels right{nullptr, whole.dtype, whole.depth, std::min(shape.cols, output.cols - col)};
    if (product.prepared) {
      right = whole.col_range(col, right.cols);
    } else {
      right.data = worker.panels.words(right.words());
      pack_panels(workers.kernels, product.right.col_range(col, right.cols), right);
    }
    const Index end = std::min(output.rows, (task / across + 1) * shape.rows);
    for (Index row = task / across * shape.rows; row < end; row += kTileRows) {
      const Index rows = std::min(kTileRows, end - row);
      multiply_tile(workers.kernels, worker, product.left.row_range(row, rows), right,
                    product.epilogue.block(row, rows, col, right.cols));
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
  run_product(
      workers,
      {.left = args.input,
       .right = {args.weight, /*transposed=*/true},
       .prepared = args.prepared,
       .epilogue = {
           .bias = args.bias, .activation = args.activation, .output = args.output, .slope = args.slope}});
}

void run_quantize(Workers& workers, const op::Quantize& args) {
  const Index depth = round_up(args.weight.cols, Int8Weight::kInputStep);
  workers.pool.run_ranges(args.weight.rows, kPanelWidth, [&](Index begin, Index end, int thread) {
    const Matrix levels = workers.each[thread].panels.matrix(DType::i8, kPanelWidth, depth);
    std::memset(levels.data, 0, levels.rows * levels.stride_bytes());
    workers.kernels.quantize_weights(args, begin, levels.block(0, end - begin, 0, args.weight.cols));
    workers.kernels.transpose(levels.data, levels.stride_bytes(), kPanelWidth,
                              depth / Int8Weight::kInputsPerWord, args.target.values.at(begin / kPanelWidth),
                              kPanelWidth * sizeof(Word));
  });
}

void run_int8_linear(Workers& workers, const op::Int8Linear& args) {
  constexpr Index kRowsQuantizedAtOnce = 16;
  const Int8Weight& weight = args.weight;
  const Index rows = args.input.rows;
  const Matrix levels = workers.shared.matrix(DType::i8, rows, args.input.cols);
  const Matrix ranges = Matrix::over(workers.ranges.words(2 * rows), DType::f32, rows, 2);
  workers.pool.run_ranges(rows, kRowsQuantizedAtOnce, [&](Index begin, Index end, int) {
    workers.kernels.quantize_inputs(args.input.row_range(begin, end - begin), weight,
                                    levels.row_range(begin, end - begin),
                                    ranges.row_range(begin, end - begin));
  });
  run_product(workers, {.left = levels,
                        .prepared = weight.values,
                        .epilogue = {.bias = weight.bias,
                                     .activation = args.activation,
                                     .output = args.output,
                                     .dequantize = {ranges, weight.scales, weight.sums}}});
}

void run_input_gradient(Workers& workers, const op::InputGradient& args) {
  run_product(
      workers,
      {.left = args.output_gradient,
       .right = {args.weight},
       .epilogue = {.gate = args.gate, .output = args.input_gradient, .accumulate = args.accumulate}});
}

void run_weight_gradient(Workers& workers, const op::WeightGradient& args) {
  const Matrix& gradient = args.output_gradient;
  // Here the depth is the number of tokens. Padding it spares oneDNN a compilation for each batch.
  const Index depth = round_up(gradient.rows, Panels::kDepthStep * elements_per_word(gradient.dtype));
  const Matrix turned = workers.shared.matrix(gradient.dtype, gradient.cols, depth);
  workers.pool.run_ranges(gradient.cols, kPanelWidth, [&](Index begin, Index end, int) {
    const Matrix columns = gradient.col_range(begin, end - begin);
    transpose_matrix(workers.kernels, columns, turned.row_range(begin, end - begin));
    workers.kernels.column_sums(columns, args.bias_gradient.col_range(begin, end - begin), args.accumulate);
  });
  run_product(workers, {.left = turned,
                        .right = {args.input},
                        .epilogue = {.output = args.weight_gradient, .accumulate = args.accumulate}});
}

}  // namespace tamis::cpu

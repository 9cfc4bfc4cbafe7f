#include "backend/cpu/matmul.hpp"

#include <algorithm>
#include <cstring>

namespace tamis::cpu {
namespace {

// The sums of so many rows wait in the cache for their epilogue.
constexpr Index kTileRows = 192;

// A task's share of the output.
struct TaskShape {
  Index rows;
  Index cols;
};

// Wide tasks read the left side fewer times, and tall ones pack the right side fewer times; but every thread
// needs an equal share.
TaskShape task_shape(const Matmul& matmul, const Matrix& left, Index threads) {
  const Index rows = left.rows;
  const Index cols = matmul.epilogue.output.cols;
  if (matmul.prepared && streams_weights(left)) return {rows, round_up(ceil_div(cols, threads), kPanelWidth)};
  for (Index width = kWidestTile; width >= kPanelWidth; width -= kPanelWidth) {
    const Index tasks = ceil_div(cols, width);
    if (tasks >= 8 * threads || (cols % width == 0 && tasks % threads == 0)) return {rows, width};
  }
  const Index parts = ceil_div(4 * threads, ceil_div(cols, kPanelWidth));
  return {std::max(round_up(ceil_div(rows, parts), kStripRows), 8 * kStripRows), kPanelWidth};
}

// Where a prepared int16 weight has its columns' scales.
Matrix scales_after(const Panels& panels) {
  return Matrix::over(panels.data + panels.words(), DType::f32, 1, panels.cols);
}

Matmul with_scales(Matmul matmul) {
  if (matmul.prepared && matmul.prepared.dtype == DType::i16) {
    matmul.epilogue.dequantize.columns.scales =
        scales_after({reinterpret_cast<Word*>(matmul.prepared.data), DType::i16, matmul.left.cols,
                      matmul.epilogue.output.cols});
  }
  return matmul;
}

}  // namespace

Matmul Matmul::of(const op::Linear& args) {
  return with_scales(
      {args.input,
       {args.weight, /*transposed=*/true},
       args.prepared,
       {.bias = args.bias, .activation = args.activation, .output = args.output, .slope = args.slope}});
}

Matmul Matmul::of(const op::InputGradient& args) {
  return with_scales(
      {args.output_gradient,
       {args.weight},
       args.prepared_back,
       {.multiplier = args.multiplier, .output = args.input_gradient, .accumulate = args.accumulate}});
}

void multiply_tile(const Kernels& kernels, const Arithmetic& arithmetic, Worker& worker, const Matrix& left,
                   const Panels& right, const Epilogue& epilogue) {
  const Matrix& output = epilogue.output;
  if (arithmetic.by_onednn) {
    if (!worker.onednn) worker.onednn = std::make_unique<OneDnn>();
    if (const Matrix sums = worker.onednn->multiply(left, right)) return kernels.finish(sums, epilogue);
  }
  if (epilogue.only_stores() && output.dtype == DType::f32 && output.cols % kWidestVector == 0)
    return multiply_panels(kernels, arithmetic.kernel, left, right, output, epilogue.accumulate);
  multiply_panels(kernels, arithmetic.kernel, left, right,
                  worker.sums.matrix(DType::f32, output.rows, output.cols),
                  /*accumulate=*/false, &epilogue);
}

void run_matmul(Workers& workers, const Arithmetic& arithmetic, const LeftSide& left, const Matmul& matmul) {
  const Matrix& output = matmul.epilogue.output;
  const Panels whole{reinterpret_cast<Word*>(matmul.prepared.data), arithmetic.operand,
                     matmul.prepared ? left.values.cols : matmul.right.depth(), output.cols};
  const TaskShape shape = task_shape(matmul, left.values, workers.pool.size());
  const Index across = ceil_div(output.cols, shape.cols);
  workers.pool.run(across * ceil_div(output.rows, shape.rows), [&](Index task, int thread) {
    Worker& worker = workers.each[thread];
    const Index col = task % across * shape.cols;
    Panels right{nullptr, whole.dtype, whole.depth, std::min(shape.cols, output.cols - col)};
    Epilogue epilogue = matmul.epilogue.block(0, output.rows, col, right.cols);
    epilogue.dequantize.ranges = left.ranges;
    right.data = matmul.prepared ? whole.col_range(col, right.cols).data : worker.panels.words(right.words());
    if (!matmul.prepared) {
      epilogue.dequantize.columns = arithmetic.pack(
          workers.kernels, worker, matmul.right.col_range(col, right.cols), left.depth_scale, right);
    }
    const Index end = std::min(output.rows, (task / across + 1) * shape.rows);
    for (Index row = task / across * shape.rows; row < end; row += kTileRows) {
      const Index rows = std::min(kTileRows, end - row);
      multiply_tile(workers.kernels, arithmetic, worker, left.values.row_range(row, rows), right,
                    epilogue.block(row, rows, 0, right.cols));
    }
  });
}

Buffer prepare_weight(Workers& workers, const Unpacked& weight, DType operand, Arena& arena) {
  const Arithmetic& arithmetic = workers.arithmetic_of(operand);
  Panels panels{nullptr, operand, weight.depth(), weight.cols()};
  const Index scales = operand == DType::i16 ? panels.cols : 0;
  Buffer buffer = arena.allocate(operand, 1, (panels.words() + scales) * elements_per_word(operand));
  // The kernels compute the unused columns of a ragged last panel too, and numbers are quicker than
  // leftovers.
  if (panels.cols % kPanelWidth != 0) std::memset(buffer.data, 0, buffer.bytes());
  panels.data = reinterpret_cast<Word*>(buffer.data);
  workers.pool.run_ranges(panels.cols, kPanelWidth, [&](Index begin, Index end, int thread) {
    const ColumnLevels columns =
        arithmetic.pack(workers.kernels, workers.each[thread], weight.col_range(begin, end - begin), {},
                        panels.col_range(begin, end - begin));
    std::copy_n(columns.scales.floats(), columns.scales.cols, scales_after(panels).floats() + begin);
  });
  return buffer;
}

void run_int8_linear(Workers& workers, const op::Int8Linear& args) {
  const Int8Weight& weight = args.weight;
  run_matmul(workers, workers.int8, round_rows(workers, args.input, weight),
             {.prepared = weight.values,
              .epilogue = {.bias = weight.bias,
                           .activation = args.activation,
                           .output = args.output,
                           .dequantize = {.columns = {weight.scales, weight.sums}}}});
}

void TiledMatmuls::linear(const op::Linear& args) {
  op::Linear own = args;
  if (arithmetic_ == &workers_.int8 && own.weight) own.prepared = {};
  run(Matmul::of(own), /*activations=*/true);
}

void TiledMatmuls::weight_gradient(const op::WeightGradient& args) {
  const Matmul matmul{args.output_gradient,
                      {args.input},
                      {},
                      {.output = args.weight_gradient, .accumulate = args.accumulate}};
  const Arithmetic& arithmetic = arithmetic_for(matmul);
  run_matmul(workers_, arithmetic,
             arithmetic.columns(workers_, matmul.left, args.bias_gradient, args.accumulate), matmul);
}

const Arithmetic& TiledMatmuls::arithmetic_for(const Matmul& matmul) const {
  if (matmul.prepared) return workers_.arithmetic_of(matmul.prepared.dtype);
  return arithmetic_ != nullptr ? *arithmetic_ : workers_.arithmetic_of(matmul.left.dtype);
}

void TiledMatmuls::run(const Matmul& matmul, bool activations) {
  const Arithmetic& arithmetic = arithmetic_for(matmul);
  run_matmul(workers_, arithmetic, arithmetic.rows(workers_, matmul.left, activations), matmul);
}

}  // namespace tamis::cpu

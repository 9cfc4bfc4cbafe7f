// Matmuls of f32 operands in int16, with a scale for each row and each column of the result.
#include <algorithm>
#include <array>

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {
namespace {

constexpr Index kInt16RowsAtOnce = 16;

LeftSide rows_in_int16(Workers& workers, const Matrix& input, bool /*activations*/) {
  const LeftSide left = workers.room_for_levels(DType::i16, input.rows, input.cols);
  workers.pool.run_ranges(input.rows, kInt16RowsAtOnce, [&](Index begin, Index end, int) {
    workers.kernels.round_rows_to_int16(input.row_range(begin, end - begin),
                                        left.values.row_range(begin, end - begin),
                                        left.ranges.block(begin, end - begin, 0, 1));
  });
  return left;
}

// Returns a copy of `source`, which is in the cache.
Matrix pack_int16_columns(const Kernels& kernels, Worker& worker, const Matrix& source, Word* panel,
                          float* steps) {
  const Matrix copy = Matrix::over(worker.levels.words((source.rows + 1) * kPanelWidth), DType::f32,
                                   source.rows, kPanelWidth);
  kernels.round_columns_to_int16(source, copy.floats(), panel, steps);
  return copy.col_range(0, source.cols);
}

LeftSide columns_in_int16(Workers& workers, const Matrix& input, const Matrix& sums, bool accumulate) {
  const LeftSide left = workers.room_for_levels(DType::i16, input.cols, input.rows);
  const Index words = ceil_div(input.rows, elements_per_word(DType::i16));
  workers.pool.run_ranges(input.cols, kPanelWidth, [&](Index begin, Index end, int thread) {
    Worker& worker = workers.each[thread];
    Word* panel = worker.panels.words(words * kPanelWidth);
    std::array<float, kPanelWidth> steps;
    const Matrix copy =
        pack_int16_columns(workers.kernels, worker, input.col_range(begin, end - begin), panel, steps.data());
    workers.kernels.transpose(reinterpret_cast<std::byte*>(panel), kPanelRowBytes, words, copy.cols,
                              left.values.at(begin), left.values.stride_bytes());
    for (Index col = 0; col < copy.cols; ++col) *left.ranges.floats(begin + col) = steps[col];
    if (sums) workers.kernels.column_sums(copy, sums.col_range(begin, copy.cols), accumulate);
  });
  return left;
}

ColumnLevels pack_int16(const Kernels& kernels, Worker& worker, const Unpacked& source,
                        const Matrix& /*depth_scale*/, const Panels& panels) {
  const Matrix steps = worker.columns.matrix(DType::f32, 1, panels.cols);
  const Index piece = source.transposed ? kInt16RowsAtOnce : kPanelWidth;
  for (Index col = 0; col < panels.cols; col += piece) {
    const Index cols = std::min(piece, panels.cols - col);
    const Matrix part = source.col_range(col, cols).matrix;
    Word* target = panels.col_range(col, cols).data + col % kPanelWidth;
    if (!source.transposed) {
      pack_int16_columns(kernels, worker, part, target, steps.floats() + col);
      continue;
    }
    const Matrix levels = worker.levels.matrix(DType::i16, cols, panels.depth);
    kernels.round_rows_to_int16(part, levels, Matrix::over(steps.floats() + col, DType::f32, cols, 1));
    kernels.transpose(levels.data, levels.stride_bytes(), cols, panels.depth_words(),
                      reinterpret_cast<std::byte*>(target), kPanelRowBytes);
  }
  return {steps};
}

}  // namespace

Arithmetic int16_arithmetic(const Processor& processor) {
  return {DType::i16, int16_micro_kernel(processor), rows_in_int16, columns_in_int16, pack_int16};
}

}  // namespace tamis::cpu

// Matmuls in f32 and bf16, whose operands need no scales.
#include "backend/cpu/workers.hpp"

namespace tamis::cpu {
namespace {

LeftSide rows_as_they_are(Workers& /*workers*/, const Matrix& input, bool /*activations*/) { return {input}; }

LeftSide transposed_columns(Workers& workers, const Matrix& input, const Matrix& sums, bool accumulate) {
  // The depth is the number of tokens. Padding it spares oneDNN a compilation for each batch.
  const Index depth = round_up(input.rows, Panels::kDepthStep * elements_per_word(input.dtype));
  const Matrix turned = workers.shared.matrix(input.dtype, input.cols, depth);
  workers.pool.run_ranges(input.cols, kPanelWidth, [&](Index begin, Index end, int) {
    const Matrix columns = input.col_range(begin, end - begin);
    transpose_matrix(workers.kernels, columns, turned.row_range(begin, end - begin));
    if (sums) workers.kernels.column_sums(columns, sums.col_range(begin, end - begin), accumulate);
  });
  return {turned};
}

ColumnLevels pack_floats(const Kernels& kernels, Worker& /*worker*/, const Unpacked& source,
                         const Matrix& /*depth_scale*/, const Panels& panels) {
  pack_panels(kernels, source, panels);
  return {};
}

}  // namespace

Arithmetic float_arithmetic(DType operand, MicroKernel kernel, bool by_onednn) {
  return {operand, kernel, rows_as_they_are, transposed_columns, pack_floats, by_onednn};
}

}  // namespace tamis::cpu

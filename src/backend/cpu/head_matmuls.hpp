// The small matmuls of one attention head, on the calling thread and in its scratch.
#pragma once

#include <algorithm>

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {

struct HeadMatmuls {
  HeadMatmuls(const Workers& workers, Worker& own, DType type)
      : kernels(workers.kernels), kernel(workers.arithmetic_of(type).kernel), worker(own), operand(type) {}

  Panels packed(Scratch& scratch, const Unpacked& source) const {
    Panels panels{nullptr, operand, source.depth(), source.cols()};
    panels.data = scratch.words(panels.words());
    pack_panels(kernels, source, panels);
    return panels;
  }

  // `sums` is scratch in f32.
  void multiply(const Matrix& left, const Panels& right, const Matrix& sums, bool accumulate) const {
    // So many columns stay in the second-level cache while every strip meets them.
    constexpr Index kColumnsAtOnce = 8 * kPanelWidth;
    for (Index col = 0; col < right.cols; col += kColumnsAtOnce) {
      const Index cols = std::min(kColumnsAtOnce, right.cols - col);
      multiply_panels(kernels, kernel, left, right.col_range(col, cols), sums.col_range(col, cols),
                      accumulate);
    }
  }

  Matrix matmul(Scratch& scratch, const Matrix& left, const Panels& right) const {
    const Matrix sums = scratch.matrix(DType::f32, left.rows, right.cols);
    multiply(left, right, sums, /*accumulate=*/false);
    return sums;
  }

  // left^T * right. `left` is scratch, so its rows can be read in whole vectors.
  void multiply_transposed(const Matrix& left, const Matrix& right, const Matrix& sums,
                           bool accumulate) const {
    const Matrix whole = left.col_range(0, round_up(left.cols, kWidestVector));
    const Matrix turned = worker.transposed.matrix(operand, whole.cols, whole.rows);
    transpose_matrix(kernels, whole, turned);
    multiply(turned.row_range(0, left.cols), packed(worker.block, {right}), sums, accumulate);
  }

  // `source` itself, or a copy in `scratch`.
  Matrix in_type(DType dtype, Scratch& scratch, const Matrix& source) const {
    if (source.dtype == dtype) return source;
    const Matrix copy = scratch.matrix(dtype, source.rows, source.cols);
    kernels.elementwise({.input = source, .output = copy}, 0, copy.rows);
    return copy;
  }

  const Kernels& kernels;
  const MicroKernel& kernel;
  Worker& worker;
  DType operand;
};

// Also zeroes the gaps between its rows.
inline Matrix zeroed(const Matrix& scratch) {
  std::fill(scratch.data, scratch.at(scratch.rows), std::byte{0});
  return scratch;
}

}  // namespace tamis::cpu

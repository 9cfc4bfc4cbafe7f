// The packed right-hand side of a matmul, and single-threaded matmuls with it.
#pragma once

#include "backend/cpu/kernels.hpp"

namespace tamis::cpu {

// The most columns that a task takes at once, unless it streams its weights.
constexpr Index kWidestTile = 3 * kPanelWidth;

// Whether a matmul with this left side takes about as long to fetch its weights as to multiply by them.
inline bool streams_weights(const Matrix& left) {
  return left.dtype == DType::i8 && left.rows <= 16 * kStripRows;
}

// [depth, cols] as panels of kPanelWidth columns. Each is padded with zeros to a multiple of kDepthStep
// words, which makes it oneDNN's blocked layout too, and Int8Weight's.
struct Panels {
  static constexpr Index kDepthStep = 16;

  Word* data = nullptr;
  DType dtype = DType::f32;
  Index depth = 0;
  Index cols = 0;

  Index depth_words() const { return ceil_div(depth, elements_per_word(dtype)); }
  Index panel_words() const { return round_up(depth_words(), kDepthStep) * kPanelWidth; }
  Index words() const { return ceil_div(cols, kPanelWidth) * panel_words(); }
  // The depth is cut into blocks of so many words, whose sums are added in f32.
  Index block_words() const {
    return round_up(ceil_div(depth_words(), ceil_div(depth_words(), kDepthBlock)), kDepthStep);
  }

  // `col` is a multiple of kPanelWidth.
  Panels col_range(Index col, Index count) const {
    return {data + col / kPanelWidth * panel_words(), dtype, depth, count};
  }
};

static_assert(Int8Weight::kPanelOutputs == kPanelWidth &&
              Int8Weight::kInputStep == Panels::kDepthStep * elements_per_word(DType::i8));

// A right-hand side as it lies in memory: [depth, cols], or [cols, depth] if transposed.
struct Unpacked {
  Matrix matrix;
  bool transposed = false;

  Index depth() const { return transposed ? matrix.cols : matrix.rows; }
  Index cols() const { return transposed ? matrix.rows : matrix.cols; }
  Unpacked col_range(Index col, Index count) const {
    return {transposed ? matrix.row_range(col, count) : matrix.col_range(col, count), transposed};
  }
};

void pack_panels(const Kernels& kernels, const Unpacked& source, const Panels& panels);

// `target` is scratch of the same type as `source`. Its columns beyond source.rows become zero.
void transpose_matrix(const Kernels& kernels, const Matrix& source, const Matrix& target);

// c = a * b with our own kernels. The rows of `c` must have room for a multiple of kWidestVector columns.
// An element's bits depend on its row of `a` and its column of `b`, and on nothing else. With an epilogue,
// `c` is scratch.
void multiply_panels(const Kernels& kernels, const MicroKernel& kernel, const Matrix& a, const Panels& b,
                     const Matrix& c, bool accumulate, const Epilogue* epilogue = nullptr);

}  // namespace tamis::cpu

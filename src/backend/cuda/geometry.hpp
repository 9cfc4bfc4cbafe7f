// From matrices to launches: views, grids, and the tables that share out work. All are pure host functions.
#pragma once

#include <vector>

#include "backend/cuda/kernels.hpp"

namespace tamis::cuda {

// The largest power of two, up to 256, that divides the address.
int alignment_of(const void* address);

// Whether each row starts at a multiple of `bytes`.
bool rows_aligned(const Matrix& matrix, int bytes);

View view(const Matrix& matrix);

// Of a matrix with no gaps, as one row.
View flat_view(const Matrix& matrix);

// Throws if CUDA could not launch it.
Grid grid(Index x, Index y = 1, Index z = 1);
Grid thread_per_quad(const Matrix& matrix);
Grid warp_per_row(Index rows);
Grid plain_attention_grid(const AttentionArguments& args);
Grid tensor_attention_grid(const AttentionArguments& args);

// For the kernels in which a warp spans 128 columns.
inline Index column_blocks(Index cols) { return ceil_div(cols, 4 * kWarp); }

// How ColumnSums cuts the rows up. The sums of the slices then make a single slice.
struct Slices {
  int count;
  int rows;
};
Slices slices_of(Index rows);

// Their number follows from the numbers of rows and of sequences alone, so that one recorded launch serves
// every batch of that shape.
std::vector<Tile> tiles_of(const Sequences& own, const Sequences& other);

// Each row's place in its sequence.
std::vector<std::int32_t> positions_of(const Sequences& sequences);

// For each of `count` buckets. One that no distance falls into ends before it starts.
std::vector<Distances> distances_of(const op::Buckets& buckets, Index count);

// One for each index. Those that ScatterAdd passes over belong to no run.
std::vector<Placement> placements_of(std::span<const std::int32_t> indices, std::int32_t fixed_row);

Piece piece_of(const op::AdamW& update);

// Numbers the pieces' blocks, and returns how many there are.
Index share_out(std::span<Piece> pieces);

// The tensor-core kernels read and write 16 bytes at a time.
bool suits_tensor_cores(std::span<const Matrix> operands, Index head_size);

// Whether a matmul may add its own bias. Not every release of cuBLASLt can, with mixed types or ragged rows.
bool suits_bias_epilogue(const Matrix& input, const Matrix& weight, const Matrix& output);

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

// One operand as cuBLASLt sees it: column-major.
struct Layout {
  Index rows;
  Index cols;
  Index leading;
  DType dtype;
  int alignment;  // of every column, in bytes
};

// All that decides which of cuBLASLt's algorithms can do D = op(A) op(B) [+ bias].
struct MatmulShape {
  Layout a, b, d;
  std::int16_t transpose_a;
  std::int16_t transpose_b;
  int bias_alignment;  // 0 if there is no bias
};

struct Matmul {
  MatmulShape shape;
  const void* a;
  const void* b;
  void* d;
  const void* bias;  // one for each of D's rows, of D's type
  Index accumulate;
};

#pragma GCC diagnostic pop

struct Factor {
  Matrix matrix;
  bool transposed = false;
};

// output = left * right + bias, all row-major.
Matmul matmul_of(const Factor& left, const Factor& right, const Matrix& output, const Matrix& bias,
                 bool accumulate);

}  // namespace tamis::cuda

// The vectorised loops, compiled once for each instruction set. Each runs on the calling thread.
#pragma once

#include <cstdint>

#include "backend/operations.hpp"

namespace tamis::cpu {

// A product's right-hand side is packed in panels of this many columns. A row of a panel is one 32-bit word a
// column: one f32, the bf16 values of two successive depths, or the int8 values of four.
constexpr Index kPanelWidth = 64;
constexpr Index kStripRows = 6;
// So many words of depth keep a few panels in the second-level cache and a strip of `a` in the first.
constexpr Index kDepthBlock = 384;
// Kernels may read and write scratch rows up to a multiple of this many elements.
constexpr Index kWidestVector = 16;

using Word = std::uint32_t;

// c = a * b, for at most kStripRows rows and one panel. Columns are written up to a multiple of
// kWidestVector.
struct Strip {
  const std::byte* a;
  Index a_stride;  // in bytes
  const Word* b;
  float* c;
  Index c_stride;
  Index rows;
  Index cols;
  Index depth;  // in elements, of at most kDepthBlock words
  bool accumulate;
  // What to fetch meanwhile.
  const Word* ahead;           // int8 only: a line from here on for each word of depth
  const std::byte* next_rows;  // f32 only: two rows of the next strip's `a`
};

// What turns the sums of an int8 product into values: (sum - zero * weight_sum) * step * weight_scale
struct Dequantize {
  Matrix ranges;  // [rows, 2]: each row's TokenRange
  Matrix weight_scales;
  Matrix weight_sums;

  Dequantize block(Index row, Index rows, Index col, Index cols) const {
    return {ranges.row_range(row, rows), weight_scales.col_range(col, cols),
            weight_sums.col_range(col, cols)};
  }
};

// What happens to a tile of sums while it is in the cache: output = activation(sums + bias) . gate
struct Epilogue {
  Matrix bias;
  op::Activation activation = op::Activation::none;
  Matrix gate;
  Matrix output;
  Matrix slope;
  bool accumulate = false;
  Dequantize dequantize;  // optional; comes first

  Epilogue block(Index row, Index rows, Index col, Index cols) const {
    return {bias.col_range(col, cols),
            activation,
            gate.block(row, rows, col, cols),
            output.block(row, rows, col, cols),
            slope.block(row, rows, col, cols),
            accumulate,
            dequantize.block(row, rows, col, cols)};
  }
};

// Some queries of one head. The matrices are scratch, [queries, keys].
struct Softmax {
  Matrix scores;  // f32; overwritten
  float scale = 1;
  Dropout dropout;  // with the keys of just these queries
  Index first_column = 0;
  Matrix weights;  // any: after dropout

  // For the backward pass only.
  Matrix weight_gradient;  // f32; overwritten
  Matrix score_gradient;   // any
};

struct Kernels {
  const char* name;

  void (*multiply_f32)(const Strip& strip);
  // Packs `source`, [depth, columns], into panels that lie `panel_words` apart.
  void (*pack)(const Matrix& source, DType operand, Word* panels, Index panel_words);
  // target[col][row] = source[row][col], for words. Strides are in bytes.
  void (*transpose)(const std::byte* source, Index source_stride, Index rows, Index cols, std::byte* target,
                    Index target_stride);
  void (*finish)(const Matrix& sums, const Epilogue& epilogue);

  // `levels` is scratch of bytes, unsigned for inputs and signed for weights.
  void (*quantize_inputs)(const Matrix& input, const Int8Weight& weight, const Matrix& levels,
                          const Matrix& ranges);
  void (*quantize_weights)(const op::Quantize& args, Index first_output, const Matrix& levels);

  void (*blend)(const op::Blend& args, Index begin, Index end);
  void (*column_sums)(const Matrix& input, const Matrix& sums, bool accumulate);
  void (*add_norm)(const op::AddNorm& args, Index begin, Index end);
  // `partial` takes these rows' share of the gain's gradient, then of the bias's.
  void (*add_norm_backward)(const op::AddNormBackward& args, Index begin, Index end, const Matrix& partial);
  void (*softmax)(const Softmax& args);

  double (*squared_norm)(const float* values, Index count);
  void (*adamw)(const op::AdamW& args, Index begin, Index end);

  // Unsigned `a` by signed `b`. Every version gives the same sums.
  void (*multiply_int8)(const Strip& strip);
};

enum class Isa { portable, avx2, best };

// `isa` and `vnni` must be within what the processor has.
Kernels select_kernels(Isa isa, bool vnni);

decltype(Kernels::multiply_int8) select_multiply_int8(Isa isa, bool vnni);

// Needs AVX-512 BF16.
void multiply_bf16(const Strip& strip);

}  // namespace tamis::cpu

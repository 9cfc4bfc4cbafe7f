// The vectorised loops, compiled once for each instruction set. Each runs on the calling thread.
#pragma once

#include <cstdint>

#include "backend/operations.hpp"

namespace tamis::cpu {

// A matmul's right-hand side is packed in panels of this many columns. A row of a panel is one 32-bit word a
// column: one f32, the 16-bit values of two successive depths, or the int8 values of four.
constexpr Index kPanelWidth = 64;
constexpr Index kStripRows = 6;
// So many words of depth keep a few panels in the second-level cache and a strip of `a` in the first.
constexpr Index kDepthBlock = 384;
// Kernels may read and write scratch rows up to a multiple of this many elements.
constexpr Index kWidestVector = 16;

using Word = std::uint32_t;
constexpr Index kPanelRowBytes = kPanelWidth * sizeof(Word);

constexpr Index elements_per_word(DType operand) {
  return static_cast<Index>(sizeof(Word) / size_of(operand));
}

// What will be needed soon after a strip. One core reads distant memory slowly, so the strip fetches these
// into the second-level cache as it multiplies, a few lines at a time.
struct Upcoming {
  static constexpr Index kLine = 64;

  struct Rows {
    const std::byte* data = nullptr;
    Index stride = 0;
  };

  const std::byte* left = nullptr;  // two rows of the next strip's `a`
  Rows output;                      // optional: where this strip's results will go
  Rows other;                       // optional: the same part of a multiplier or a slope
  const std::byte* weights = nullptr;
  Index weight_lines = 0;  // for every 16 words of depth
  Index stream_step = 0;   // int8 only, in place of `weight_lines`: so many bytes for each word

  static void fetch(const std::byte* address) { __builtin_prefetch(address, 0, 2); }

  void fetch_outputs(Index col) const {
    for (const Rows& rows : {output, other}) {
      for (Index row = 0; row < kStripRows && rows.data != nullptr; ++row)
        fetch(rows.data + row * rows.stride + col * sizeof(float));
    }
  }

  // For a kernel that takes a strip in blocks of columns, and has no instructions to spare within one.
  void fetch_for_block(Index col, Index cols, Index words) const {
    fetch_outputs(col);
    const Index lines = weight_lines * words / 16;
    for (Index line = lines * col / kPanelWidth; line < lines * (col + cols) / kPanelWidth; ++line)
      fetch(weights + line * kLine);
  }
};

struct PairSizes;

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
  Upcoming upcoming;
  const PairSizes* pair_sizes = nullptr;  // optional: of `b`
};

struct Epilogue;
struct Kernels;
struct Panels;

// Does all of multiply_panels(), in blocks too tall for a Strip.
using TileKernel = void (*)(const Kernels& kernels, const Matrix& a, const Panels& b, const Matrix& c,
                            bool accumulate, const Epilogue* epilogue);

// A matmul's innermost loop, for one type of operand and one instruction set.
struct MicroKernel {
  void (*multiply)(const Strip& strip) = nullptr;
  // Absent unless `multiply` gains by it.
  void (*measure_pairs)(const Word* panel, Index words, PairSizes& sizes) = nullptr;
  // Optional. It takes over where there is more than one strip, and gives the same bits.
  TileKernel tiles = nullptr;
  const char* name = nullptr;  // for the user, where the name of the Kernels does not imply it
};

// Each is [1, columns]: what one level of a column of a right-hand side is worth, and the sum of its levels.
struct ColumnLevels {
  Matrix scales;
  Matrix sums;  // absent if the other side has no zero point

  ColumnLevels col_range(Index col, Index count) const {
    return {scales.col_range(col, count), sums.col_range(col, count)};
  }
};

// What turns the sums of an integer matmul into values: (sum - zero * column's sum) * step * column's scale
struct Dequantize {
  Matrix ranges;  // [rows, 2]: each row's TokenRange
  ColumnLevels columns;
};

// What happens to a tile of sums while it is in the cache: output = activation(sums + bias) . multiplier
struct Epilogue {
  Matrix bias;
  op::Activation activation = op::Activation::none;
  Matrix multiplier;
  Matrix output;
  Matrix slope;
  bool accumulate = false;
  Dequantize dequantize;  // optional; comes first

  bool only_stores() const {
    return !bias && activation == op::Activation::none && !multiplier && !slope && !dequantize.ranges;
  }

  Epilogue block(Index row, Index rows, Index col, Index cols) const {
    return {bias.col_range(col, cols),
            activation,
            multiplier.block(row, rows, col, cols),
            output.block(row, rows, col, cols),
            slope.block(row, rows, col, cols),
            accumulate,
            {dequantize.ranges.row_range(row, rows), dequantize.columns.col_range(col, cols)}};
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

struct Remainder {
  float removed;  // the part's length
  float squared_norm;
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
  void (*quantize_weights)(const Matrix& weight, const Matrix& input_scale, const Matrix& levels,
                           const ColumnLevels& outputs);
  // Each column's largest magnitude. `peaks` has room for whole vectors.
  void (*column_peaks)(const Matrix& source, float* peaks);
  // Rounds and packs `source`, [depth, at most kPanelWidth]. With `as_left`, 128 is added to each level.
  void (*quantize_columns)(const Matrix& source, bool as_left, Word* panel, const ColumnLevels& columns);

  // From f32. `levels` is scratch, and `steps`, [rows, 1], takes what one level of each row is worth.
  void (*round_rows_to_int16)(const Matrix& input, const Matrix& levels, const Matrix& steps);
  // Rounds and packs `source`, [depth, at most kPanelWidth], and leaves it in `copy`, [depth + 1,
  // kPanelWidth].
  void (*round_columns_to_int16)(const Matrix& source, float* copy, Word* panel, float* steps);

  void (*elementwise)(const op::Elementwise& args, Index begin, Index end);
  // With `input_gradient`, backward.
  void (*gated_activate)(const op::GatedActivate& args, const Matrix& input_gradient, Index begin, Index end);
  // Turns columns i and i + cols / 2 of each row. `turns` has its cosines, then its sines, in f32.
  void (*rotate)(const Matrix& input, const Matrix& turns, bool backward, const Matrix& output);
  void (*column_sums)(const Matrix& input, const Matrix& sums, bool accumulate);
  void (*add_norm)(const op::AddNorm& args, Index begin, Index end);
  // `partial` takes these rows' share of the gain's gradient, then of the bias's.
  void (*add_norm_backward)(const op::AddNormBackward& args, Index begin, Index end, const Matrix& partial);
  void (*softmax)(const Softmax& args);

  // Takes from `row` its part along `unit`. Both have `count` elements, a multiple of kPanelWidth.
  Remainder (*remove_part)(const float* unit, float* row, Index count);

  double (*squared_norm)(const float* values, Index count);
  void (*adamw)(const op::AdamW& args, Index begin, Index end);
};

// On ARM, all but `portable` mean NEON.
enum class Isa { portable, avx2, best };

struct Processor {
  Isa isa = Isa::best;
  bool bf16 = false;
  bool amx = false;
  bool vnni = false;  // on the vectors of `isa`
  // ARM's.
  bool dotprod = false;
  bool i8mm = false;
};

const Kernels& select_kernels(Isa limit);

// With AVX-512.
void multiply_f32_avx512(const Strip& strip);
// Empty if the processor lacks the instruction. The tests link a stand-in in its place.
MicroKernel bf16_micro_kernel(const Processor& processor);
// Unsigned `a` by signed `b`. Every version gives the same sums.
MicroKernel int8_micro_kernel(const Processor& processor);
// Null without AMX, or if Linux does not let us use it. The tests link a stand-in in its place.
TileKernel int8_tile_kernel(const Processor& processor);
MicroKernel int16_micro_kernel(const Processor& processor);

}  // namespace tamis::cpu

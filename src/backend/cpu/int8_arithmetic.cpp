// Matmuls in int8, with a scale for each row and each column of the result.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "backend/cpu/workers.hpp"

namespace tamis::cpu {
namespace {

ColumnLevels room_for_columns(Worker& worker, Index cols) {
  const Matrix both = worker.columns.matrix(DType::f32, 2, cols);
  return {both.row_range(0, 1), both.row_range(1, 1)};
}

// `weight` is [at most kPanelWidth, depth].
void round_weights(const Kernels& kernels, Worker& worker, const Matrix& weight, const Matrix& input_scale,
                   std::byte* panel, const ColumnLevels& outputs) {
  const Index depth = round_up(weight.cols, Int8Weight::kInputStep);
  const Matrix levels = worker.levels.matrix(DType::i8, kPanelWidth, depth);
  if (weight.size() < levels.size()) std::memset(levels.data, 0, levels.rows * levels.stride_bytes());
  kernels.quantize_weights(weight, input_scale, levels.block(0, weight.rows, 0, weight.cols), outputs);
  kernels.transpose(levels.data, levels.stride_bytes(), kPanelWidth, depth / Int8Weight::kInputsPerWord,
                    panel, kPanelRowBytes);
}

// [2, input.cols]: no shifts, then scales that narrow the channels with outliers in the first rows.
Matrix find_smoothing(Workers& workers, const Matrix& input) {
  constexpr Index kSampleRows = 64;
  const Matrix both = workers.smoothing.matrix(DType::f32, 2, input.cols);
  std::fill_n(both.floats(0), input.cols, 0.F);
  const std::span peaks(both.floats(1), input.cols);
  workers.kernels.column_peaks(input.row_range(0, std::min(input.rows, kSampleRows)), peaks.data());
  const float usual = std::accumulate(peaks.begin(), peaks.end(), 0.F) / static_cast<float>(input.cols);
  // The weights take up three quarters of an outlier's excess, which left the least error in the gradients of
  // RoBERTa and BERT.
  for (float& peak : peaks) peak = peak > 1.5F * usual ? std::pow(1.5F * usual / peak, 0.75F) : 1;
  return both;
}

// Activations have outliers in a few fixed channels. Gradients round well enough as they are.
LeftSide round_smoothed_rows(Workers& workers, const Matrix& input, bool activations) {
  const Matrix smoothing = activations ? find_smoothing(workers, input) : Matrix();
  LeftSide left = round_rows(
      workers, input, {.input_shift = smoothing.row_range(0, 1), .input_scale = smoothing.row_range(1, 1)});
  left.depth_scale = smoothing.row_range(1, 1);
  return left;
}

LeftSide round_columns_as_rows(Workers& workers, const Matrix& input, const Matrix& sums, bool accumulate) {
  const LeftSide rounded = workers.room_for_levels(DType::i8, input.cols, input.rows);
  const Index words = ceil_div(input.rows, Int8Weight::kInputsPerWord);
  workers.pool.run_ranges(input.cols, kPanelWidth, [&](Index begin, Index end, int thread) {
    Worker& worker = workers.each[thread];
    const Matrix source = input.col_range(begin, end - begin);
    const ColumnLevels columns = room_for_columns(worker, source.cols);
    Word* panel = worker.panels.words(words * kPanelWidth);
    workers.kernels.quantize_columns(source, /*as_left=*/true, panel, columns);
    workers.kernels.transpose(reinterpret_cast<std::byte*>(panel), kPanelRowBytes, words, source.cols,
                              rounded.values.at(begin), rounded.values.stride_bytes());
    for (Index col = 0; col < source.cols; ++col) {
      const TokenRange range{.step = columns.scales.floats()[col], .zero = 128};
      std::memcpy(rounded.ranges.at(begin + col), &range, sizeof range);
    }
    if (sums) workers.kernels.column_sums(source, sums.col_range(begin, source.cols), accumulate);
  });
  return rounded;
}

ColumnLevels round_panels(const Kernels& kernels, Worker& worker, const Unpacked& source,
                          const Matrix& depth_scale, const Panels& panels) {
  const ColumnLevels columns = room_for_columns(worker, panels.cols);
  for (Index col = 0; col < panels.cols; col += kPanelWidth) {
    const Index cols = std::min(kPanelWidth, panels.cols - col);
    const Matrix part = source.col_range(col, cols).matrix;
    Word* panel = panels.col_range(col, cols).data;
    if (source.transposed) {
      round_weights(kernels, worker, part, depth_scale, reinterpret_cast<std::byte*>(panel),
                    columns.col_range(col, cols));
    } else {
      kernels.quantize_columns(part, /*as_left=*/false, panel, columns.col_range(col, cols));
    }
  }
  return columns;
}

// Of bytes that cover their whole range, with a ragged depth and a ragged second panel.
std::vector<float> trial_sums(const Kernels& kernels, const MicroKernel& kernel, Index rows) {
  constexpr Index kRowBytes = 128;
  Panels right{nullptr, DType::i8, 84, kPanelWidth + kWidestVector};
  std::vector<Word> words(right.words() + rows * kRowBytes / sizeof(Word));
  std::ranges::generate(words,
                        [state = Word{1}]() mutable { return state = state * 0x2C9277B5U + 0x9E3779B9U; });
  right.data = words.data();
  const Matrix left = Matrix::over(right.data + right.words(), DType::i8, rows, kRowBytes);
  std::vector<float> sums(rows * right.cols);
  multiply_panels(kernels, kernel, left.col_range(0, right.depth), right,
                  Matrix::over(sums.data(), DType::f32, rows, right.cols), /*accumulate=*/false);
  return sums;
}

}  // namespace

MicroKernel with_tiles(const Kernels& kernels, const MicroKernel& strips, TileKernel tiles) {
  if (tiles == nullptr) return strips;
  const MicroKernel both{strips.multiply, strips.measure_pairs, tiles, "AMX tiles"};
  // Less than one tile, and two and a part.
  for (const Index rows : {7, 39}) {
    if (trial_sums(kernels, both, rows) != trial_sums(kernels, strips, rows)) return strips;
  }
  return both;
}

LeftSide round_rows(Workers& workers, const Matrix& input, const Int8Weight& smoothing) {
  constexpr Index kRowsAtOnce = 16;
  const LeftSide rounded = workers.room_for_levels(DType::i8, input.rows, input.cols);
  workers.pool.run_ranges(input.rows, kRowsAtOnce, [&](Index begin, Index end, int) {
    workers.kernels.quantize_inputs(input.row_range(begin, end - begin), smoothing,
                                    rounded.values.row_range(begin, end - begin),
                                    rounded.ranges.row_range(begin, end - begin));
  });
  return rounded;
}

Arithmetic int8_arithmetic(const Processor& processor) {
  const MicroKernel kernel =
      with_tiles(select_kernels(processor.isa), int8_micro_kernel(processor), int8_tile_kernel(processor));
  return {DType::i8, kernel, round_smoothed_rows, round_columns_as_rows, round_panels};
}

void run_quantize(Workers& workers, const op::Quantize& args) {
  const Int8Weight& target = args.target;
  workers.pool.run_ranges(args.weight.rows, kPanelWidth, [&](Index begin, Index end, int thread) {
    round_weights(workers.kernels, workers.each[thread], args.weight.row_range(begin, end - begin),
                  target.input_scale, target.values.at(begin / kPanelWidth),
                  ColumnLevels{target.scales, target.sums}.col_range(begin, end - begin));
  });
}

}  // namespace tamis::cpu

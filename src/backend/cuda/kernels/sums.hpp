// Sums down columns. None uses atomics, so each is taken in one order.
#pragma once

#include "backend/cuda/kernels/access.hpp"

namespace tamis::cuda {

// Each lane's sum over the block's warps. Only the first warp gets it.
template <int kThreads>
TAMIS_DEVICE Quad warps_sum(Quad own) {
  __shared__ Quad all[kThreads];
  all[threadIdx.x] = own;
  __syncthreads();
  for (int other = kWarp; warp() == 0 && other < kThreads; other += kWarp) {
    TAMIS_FOR(i, 4) own.at[i] += all[other + lane()].at[i];
  }
  __syncthreads();
  return own;
}

TAMIS_DEVICE void run(const ScatterAdd& k) {
  const Placement* first = k.placements + blockIdx.x;
  const Placement head = global(first);
  if (head.run == 0) return;
  const int col = (static_cast<int>(blockIdx.y) * kWarp + lane()) * 4;
  Quad sum{};
  for (int next = warp(); next < head.run; next += ScatterAdd::kThreads / kWarp) {
    const Quad quad = load(k.rows, global(first + next).row, col);
    TAMIS_FOR(i, 4) sum.at[i] += quad.at[i];
  }
  if (head.run > 1) sum = warps_sum<ScatterAdd::kThreads>(sum);
  if (warp() == 0) store(k.table, head.target, col, sum, /*accumulate=*/true);
}

TAMIS_DEVICE void run(const ColumnSums& k) {
  const int col = (static_cast<int>(blockIdx.x) * kWarp + lane()) * 4;
  const int slice = static_cast<int>(blockIdx.y);
  const int end = lesser(k.input.rows, (slice + 1) * k.slice_rows);
  Quad sum{};
  Quad weighted{};
  for (int row = slice * k.slice_rows + warp(); row < end; row += ColumnSums::kThreads / kWarp) {
    const Quad quad = load(k.input, row, col);
    const Quad factor = load(k.factor, row, col);
    TAMIS_FOR(i, 4) {
      sum.at[i] += quad.at[i];
      weighted.at[i] += quad.at[i] * factor.at[i];
    }
  }
  sum = warps_sum<ColumnSums::kThreads>(sum);
  if (k.factor.data != nullptr) weighted = warps_sum<ColumnSums::kThreads>(weighted);
  if (warp() != 0) return;
  store(k.sums, slice, col, sum, k.accumulate != 0);
  store(k.weighted_sums, slice, col, weighted, k.accumulate != 0);
}

TAMIS_DEVICE void run(const Pool& k) {
  const int sequence = static_cast<int>(blockIdx.x);
  const int col = static_cast<int>(blockIdx.y * Pool::kThreads + threadIdx.x);
  const int width = k.input.cols;
  if (col >= width) return;
  const int begin = global(k.offsets + sequence);
  const int end = global(k.offsets + sequence + 1);
  const bool with_maximum = k.output.cols > width;
  float sum = 0;
  float top = cell<float>(k.input, begin, col);
  int highest = begin;
  for (int row = begin; row < end; ++row) {
    const float value = cell<float>(k.input, row, col);
    sum += value;
    highest = value > top ? row : highest;
    top = value > top ? value : top;
  }
  const auto length = static_cast<float>(end - begin);
  if (k.input_gradient.data == nullptr) {
    cell<float>(k.output, sequence, col) = sum / length;
    if (with_maximum) cell<float>(k.output, sequence, width + col) = top;
    return;
  }
  const float share = cell<float>(k.output, sequence, col) / length;
  const float peak = with_maximum ? cell<float>(k.output, sequence, width + col) : 0;
  for (int row = begin; row < end; ++row)
    cell<float>(k.input_gradient, row, col) = row == highest ? share + peak : share;
}

}  // namespace tamis::cuda

// Dropout, the residual sum and LayerNorm in one kernel. A row is read again from the cache rather than held
// in registers, so it may have any width.
#pragma once

#include "backend/cuda/kernels/access.hpp"

namespace tamis::cuda {

TAMIS_DEVICE void run(const AddNorm& k) {
  const int row = row_of_warp();
  if (row >= k.output.rows) return;
  const int width = k.output.cols;
  const RowMask mask(k.mask, row);
  const auto summed = [&](int col) {
    Quad quad = load(k.residual, row, col);
    const Quad branch = load(k.branch, row, col);
    TAMIS_FOR(i, 4) quad.at[i] += branch.at[i] * mask(col + i);
    return quad;
  };

  float sum = 0;
  for (int col = 4 * lane(); col < width; col += 4 * kWarp) {
    const Quad x = summed(col);
    TAMIS_FOR(i, 4) sum += x.at[i];
  }
  const float mean = lanes_sum(sum) / static_cast<float>(width);
  float squares = 0;
  for (int col = 4 * lane(); col < width; col += 4 * kWarp) {
    const Quad x = summed(col);
    TAMIS_FOR(i, 4) squares += col + i < width ? (x.at[i] - mean) * (x.at[i] - mean) : 0;
  }
  const float inverse = 1 / sqrtf(lanes_sum(squares) / static_cast<float>(width) + k.epsilon);
  if (lane() == 0 && k.inverse_deviation.data != nullptr) cell<float>(k.inverse_deviation, row, 0) = inverse;

  for (int col = 4 * lane(); col < width; col += 4 * kWarp) {
    Quad x = summed(col);
    const Quad gain = load(k.gain, 0, col);
    const Quad bias = load(k.bias, 0, col);
    TAMIS_FOR(i, 4) x.at[i] = (x.at[i] - mean) * inverse;
    store(k.normalized, row, col, x);
    TAMIS_FOR(i, 4) x.at[i] = x.at[i] * gain.at[i] + bias.at[i];
    store(k.output, row, col, x);
    store(k.operand, row, col, x);
  }
}

// ColumnSums gives the gradients of the gain and the bias.
TAMIS_DEVICE void run(const AddNormBackward& k) {
  const int row = row_of_warp();
  if (row >= k.output_gradient.rows) return;
  const int width = k.output_gradient.cols;
  const auto scaled = [&](int col) {
    Quad quad = load(k.output_gradient, row, col);
    const Quad gain = load(k.gain, 0, col);
    TAMIS_FOR(i, 4) quad.at[i] *= gain.at[i];
    return quad;
  };

  float mean = 0;
  float along = 0;
  for (int col = 4 * lane(); col < width; col += 4 * kWarp) {
    const Quad dy = scaled(col);
    const Quad normalized = load(k.normalized, row, col);
    TAMIS_FOR(i, 4) {
      mean += dy.at[i];
      along += dy.at[i] * normalized.at[i];
    }
  }
  mean = lanes_sum(mean) / static_cast<float>(width);
  along = lanes_sum(along) / static_cast<float>(width);

  const float inverse = cell<float>(k.inverse_deviation, row, 0);
  const RowMask mask(k.mask, row);
  for (int col = 4 * lane(); col < width; col += 4 * kWarp) {
    Quad dx = scaled(col);
    const Quad normalized = load(k.normalized, row, col);
    TAMIS_FOR(i, 4) dx.at[i] = (dx.at[i] - mean - along * normalized.at[i]) * inverse;
    store(k.residual_gradient, row, col, dx);
    TAMIS_FOR(i, 4) dx.at[i] *= mask(col + i);
    store(k.branch_gradient, row, col, dx);
  }
}

}  // namespace tamis::cuda

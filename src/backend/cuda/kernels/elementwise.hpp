// The kernels in which a thread takes four columns of one row.
#pragma once

#include "backend/cuda/kernels/access.hpp"

namespace tamis::cuda {

struct Place {
  int row;
  int col;
};

// The last block's spare threads get rows past the end.
TAMIS_DEVICE Place place_in(const View& view) {
  const unsigned quad = blockIdx.x * ThreadPerQuad::kThreads + threadIdx.x;
  const unsigned quads = (view.cols + 3) / 4;
  return {static_cast<int>(quad / quads), static_cast<int>(quad % quads * 4)};
}

TAMIS_DEVICE void run(const Elementwise& k) {
  const auto [row, col] = place_in(k.output);
  if (row >= k.output.rows) return;
  Quad quad = load(k.input, row, col);
  if (k.multiplier.data != nullptr) {
    const Quad multiplier = load(k.multiplier, row, col);
    TAMIS_FOR(i, 4) quad.at[i] *= multiplier.at[i];
  }
  if (k.mask.keys != nullptr) {
    const RowMask mask(k.mask, row);
    TAMIS_FOR(i, 4) quad.at[i] *= mask(col + i);
  }
  TAMIS_FOR(i, 4) quad.at[i] *= k.scale;
  store(k.output, row, col, quad, k.accumulate != 0);
}

TAMIS_DEVICE float activated(op::Activation activation, float x, float& slope) {
  constexpr float kHalfRoot = 0.70710678F;
  constexpr float kNormalPeak = 0.39894228F;
  constexpr float kCubic = 0.044715F;
  switch (activation) {
    case op::Activation::gelu: {
      const float share = 0.5F + 0.5F * erff(x * kHalfRoot);
      slope = share + x * kNormalPeak * __expf(-0.5F * x * x);
      return x * share;
    }
    case op::Activation::gelu_tanh: {
      const float t = tanhf(2 * kNormalPeak * (x + kCubic * x * x * x));
      slope = 0.5F * (1 + t) + x * (1 - t * t) * kNormalPeak * (1 + 3 * kCubic * x * x);
      return 0.5F * x * (1 + t);
    }
    case op::Activation::relu:
      slope = x > 0 ? 1 : 0;
      return x < 0 ? 0 : x;
    case op::Activation::tanh:
      x = tanhf(x);
      slope = 1 - x * x;
      return x;
    case op::Activation::none:
      break;
  }
  slope = 1;
  return x;
}

TAMIS_DEVICE void run(const Activate& k) {
  const auto [row, col] = place_in(k.output);
  if (row >= k.output.rows) return;
  const auto activation = static_cast<op::Activation>(k.activation);
  const Quad bias = load(k.bias, 0, col);
  Quad quad = load(k.input, row, col);
  Quad slope;
  TAMIS_FOR(i, 4) quad.at[i] = activated(activation, quad.at[i] + bias.at[i], slope.at[i]);
  store(k.output, row, col, quad);
  store(k.slope, row, col, slope);
}

TAMIS_DEVICE void run(const GatedActivate& k) {
  const auto [row, col] = place_in(k.output);
  if (row >= k.output.rows) return;
  Quad left = load(k.left, row, col);
  Quad right = load(k.right, row, col);
  Quad slope;
  TAMIS_FOR(i, 4) left.at[i] = activated(static_cast<op::Activation>(k.activation), left.at[i], slope.at[i]);
  if (k.left_gradient.data == nullptr) {
    TAMIS_FOR(i, 4) left.at[i] *= right.at[i];
    return store(k.output, row, col, left);
  }
  const Quad incoming = load(k.output, row, col);
  TAMIS_FOR(i, 4) {
    right.at[i] *= incoming.at[i] * slope.at[i];
    left.at[i] *= incoming.at[i];
  }
  store(k.left_gradient, row, col, right);
  store(k.right_gradient, row, col, left);
}

TAMIS_DEVICE void run(const Rotate& k) {
  const auto [row, col] = place_in(k.output);
  if (row >= k.output.rows) return;
  const auto position = static_cast<float>(global(k.positions + row));
  Quad quad = load(k.input, row, col);
  TAMIS_FOR(i, 4) {
    if (col + i >= k.output.cols) break;
    const bool second = (col + i) / k.half_head % 2 == 1;
    const float angle = position * global(k.frequencies + (col + i) % k.half_head);
    const float other = load_one(k.input, row, col + i + (second ? -k.half_head : k.half_head));
    quad.at[i] = quad.at[i] * cosf(angle) + (second ? other : -other) * k.direction * sinf(angle);
  }
  store(k.output, row, col, quad);
}

// Of the types that only a table can have.
TAMIS_DEVICE float load_stored(const View& view, int row, int col) {
  if (holds(view, DType::f64)) return static_cast<float>(cell<double>(view, row, col));
  return half_to_float(cell<std::uint16_t>(view, row, col));
}

TAMIS_DEVICE void run(const Gather& k) {
  const auto [row, col] = place_in(k.output);
  if (row >= k.output.rows) return;
  const int index = global(k.indices + row);
  if (index < 0 && k.accumulate != 0) return;
  Quad quad{};
  if (index >= 0 && (holds(k.table, DType::f32) || holds(k.table, DType::bf16))) {
    quad = load(k.table, index, col);
  } else if (index >= 0) {
    TAMIS_FOR(i, 4) quad.at[i] = col + i < k.table.cols ? load_stored(k.table, index, col + i) : 0;
  }
  const float scale = global(k.scale);
  TAMIS_FOR(i, 4) quad.at[i] *= scale;
  store(k.output, row, col, quad, k.accumulate != 0);
}

}  // namespace tamis::cuda

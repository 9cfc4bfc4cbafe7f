// Dense layers in 8 bits, so that a quantized model runs on a GPU too. They round as backend/int8.hpp says,
// and use no tensor cores.
#pragma once

#include "backend/cuda/kernels/access.hpp"

namespace tamis::cuda {

TAMIS_DEVICE float step_between(float span, float intervals) { return fmaxf(span / intervals, 1e-30F); }

// Where the word that holds four inputs of one output starts, in its panel.
TAMIS_DEVICE int word_of(int output, int input) {
  return static_cast<int>(input * Int8Weight::kPanelOutputs + output % Int8Weight::kPanelOutputs * 4);
}
TAMIS_DEVICE int panel_of(int output) { return static_cast<int>(output / Int8Weight::kPanelOutputs); }

TAMIS_DEVICE std::uint32_t as_bytes(const Quad& levels) {
  std::uint32_t word = 0;
  TAMIS_FOR(i, 4) word |= (static_cast<std::uint32_t>(static_cast<int>(levels.at[i])) & 0xFFU) << (8 * i);
  return word;
}

TAMIS_DEVICE void run(const QuantizeWeight& k) {
  const int output = row_of_warp();
  const int inputs = output < k.weight.rows ? k.weight.cols : 0;
  const auto value = [&](int input) {
    if (input >= inputs) return 0.F;
    const float weight = cell<float>(k.weight, output, input);
    return k.input_scale.data != nullptr ? weight / cell<float>(k.input_scale, 0, input) : weight;
  };
  float top = 0;
  for (int input = lane(); input < inputs; input += kWarp) top = fmaxf(top, fabsf(value(input)));
  const float step = step_between(lanes_max(top), Int8Weight::kTopLevel);
  float sum = 0;
  for (int input = 4 * lane(); input < k.values.cols / Int8Weight::kPanelOutputs; input += 4 * kWarp) {
    Quad levels;
    TAMIS_FOR(i, 4) sum += levels.at[i] = rintf(value(input + i) * (1 / step));
    cell<std::int8_t, std::uint32_t>(k.values, panel_of(output), word_of(output, input)) = as_bytes(levels);
  }
  sum = lanes_sum(sum);
  if (lane() != 0 || inputs == 0) return;
  cell<float>(k.scales, 0, output) = step;
  cell<float>(k.sums, 0, output) = sum;
}

TAMIS_DEVICE void run(const RoundTokens& k) {
  const int token = row_of_warp();
  if (token >= k.input.rows) return;
  const auto smoothed = [&](int col) {
    Quad quad = load(k.input, token, col);
    if (k.input_shift.data == nullptr) return quad;
    const Quad shift = load(k.input_shift, 0, col);
    const Quad scale = load(k.input_scale, 0, col);
    TAMIS_FOR(i, 4) quad.at[i] = (quad.at[i] - shift.at[i]) * scale.at[i];
    return quad;
  };
  float depth = 0;
  float height = 0;
  for (int col = 4 * lane(); col < k.input.cols; col += 4 * kWarp) {
    const Quad x = smoothed(col);
    TAMIS_FOR(i, 4) {
      depth = fmaxf(depth, -x.at[i]);
      height = fmaxf(height, x.at[i]);
    }
  }
  depth = lanes_max(depth);
  const float step = step_between(lanes_max(height) + depth, 255);
  const float zero = rintf(depth / step);
  if (lane() == 0) store(k.ranges, token, 0, {{step, zero}});
  for (int col = 4 * lane(); col < k.input.cols; col += 4 * kWarp) {
    Quad x = smoothed(col);
    TAMIS_FOR(i, 4) x.at[i] = fminf(fmaxf(rintf(x.at[i] * (1 / step)) + zero, 0), 255) - 128;
    cell<std::int8_t, std::uint32_t>(k.levels, token, col) = as_bytes(x);
  }
}

TAMIS_DEVICE void run(const Int8Matmul& k) {
  const int first = static_cast<int>(blockIdx.x) * Int8Matmul::kTokens;
  const int output = static_cast<int>(blockIdx.y * Int8Matmul::kThreads + threadIdx.x);
  if (output >= k.output.cols) return;
  int sums[Int8Matmul::kTokens] = {};
  for (int input = 0; input < k.levels.cols; input += 4) {
    const int weights = cell<std::int8_t, int>(k.values, panel_of(output), word_of(output, input));
    TAMIS_FOR(i, Int8Matmul::kTokens) {
      const int token = lesser(first + i, k.output.rows - 1);
      sums[i] = __dp4a(cell<std::int8_t, int>(k.levels, token, input), weights, sums[i]);
    }
  }
  const auto weight_sum = static_cast<int>(cell<float>(k.sums, 0, output));
  TAMIS_FOR(i, Int8Matmul::kTokens) {
    if (first + i >= k.output.rows) break;
    const auto zero = static_cast<int>(cell<float>(k.ranges, first + i, 1));
    cell<float>(k.output, first + i, output) = static_cast<float>(sums[i] + (128 - zero) * weight_sum) *
                                               cell<float>(k.ranges, first + i, 0) *
                                               cell<float>(k.scales, 0, output);
  }
}

}  // namespace tamis::cuda

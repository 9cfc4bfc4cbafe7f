// A dense layer in 8 bits. Files hold it in this layout, so every back end reads it; see docs/int8.md.
#pragma once

#include <algorithm>
#include <cmath>

#include "tensor/matrix.hpp"

namespace tamis {

// output = ((input - input_shift) . input_scale) * (values . scales)^T + bias
struct Int8Weight {
  static constexpr Index kPanelOutputs = 64;
  static constexpr Index kInputsPerWord = 4;
  static constexpr Index kInputStep = 64;
  static constexpr float kTopLevel = 127;

  Matrix values;  // i8, [panels(outputs), panel_bytes(inputs)], padded with zeros
  Matrix scales;  // [1, outputs]
  Matrix sums;    // [1, outputs]: of each output's values
  Matrix bias;    // [1, outputs]
  // Optional, together: [1, inputs]. They take the outliers out of the input before it is rounded.
  Matrix input_shift;
  Matrix input_scale;

  static constexpr Index panels(Index outputs) { return ceil_div(outputs, kPanelOutputs); }
  static constexpr Index panel_bytes(Index inputs) { return round_up(inputs, kInputStep) * kPanelOutputs; }

  explicit operator bool() const { return static_cast<bool>(values); }

  std::int8_t& at(Index output, Index input) const {
    const Index word = input / kInputsPerWord * kPanelOutputs + output % kPanelOutputs;
    return *reinterpret_cast<std::int8_t*>(
        values.at(output / kPanelOutputs, word * kInputsPerWord + input % kInputsPerWord));
  }
};

// The distance between `intervals` + 1 levels that cover `span`. Never zero, so that it can be divided by.
inline float level_step(float span, float intervals) { return std::max(span / intervals, 1e-30F); }

// One token's input is rounded to step * (level - zero), with levels from 0 to 255. Zero is exact, which
// matters after an activation, where most values are close to it.
struct TokenRange {
  float step;
  float zero;

  // low <= 0 <= high
  static TokenRange covering(float low, float high) {
    const float size = level_step(high - low, 255);
    return {size, std::nearbyint(-low / size)};
  }
};

}  // namespace tamis

// What all kernels share: reading and writing views, dropout masks, and sums over a warp.
#pragma once

#include <cmath>

#include "backend/cuda/kernels.hpp"

#define TAMIS_DEVICE __device__ __forceinline__
#define TAMIS_FOR(i, count) TAMIS_UNROLL for (int i = 0; (i) < (count); ++(i))

namespace tamis::cuda {

inline constexpr unsigned kAllLanes = 0xFFFFFFFFU;

struct alignas(16) Quad {
  float at[4];
};

template <int kCount>
struct alignas(4 * kCount) Words {
  std::uint32_t at[kCount];
};

TAMIS_DEVICE int lane() { return static_cast<int>(threadIdx.x % kWarp); }
TAMIS_DEVICE int warp() { return static_cast<int>(threadIdx.x / kWarp); }
TAMIS_DEVICE int row_of_warp() { return static_cast<int>(blockIdx.x) * WarpPerRow::kRows + warp(); }
TAMIS_DEVICE int lesser(int a, int b) { return a < b ? a : b; }
TAMIS_DEVICE int greater(int a, int b) { return a < b ? b : a; }

TAMIS_DEVICE bool holds(const View& view, DType dtype) { return view.dtype == static_cast<int>(dtype); }

// The `Access` that starts at one `Element` of the view.
template <class Element, class Access = Element>
TAMIS_DEVICE Access& cell(const View& view, int row, int col) {
  return global(
      reinterpret_cast<Access*>(reinterpret_cast<Element*>(view.data) + (Index{row} * view.stride + col)));
}

TAMIS_DEVICE float low_half(std::uint32_t pair) { return __uint_as_float(pair << 16U); }
TAMIS_DEVICE float high_half(std::uint32_t pair) { return __uint_as_float(pair & 0xFFFF0000U); }

TAMIS_DEVICE float load_one(const View& view, int row, int col) {
  return holds(view, DType::f32) ? cell<float>(view, row, col)
                                 : low_half(cell<std::uint16_t>(view, row, col));
}

TAMIS_DEVICE void store_one(const View& view, int row, int col, float value) {
  if (holds(view, DType::f32)) {
    cell<float>(view, row, col) = value;
  } else {
    cell<std::uint16_t>(view, row, col) = static_cast<std::uint16_t>(pack(value, 0));
  }
}

// From a column that is a multiple of 4. Past the row's end, and in an absent view, are zeros.
TAMIS_DEVICE Quad load(const View& view, int row, int col) {
  Quad quad{};
  if (col >= view.cols) return quad;
  if (view.wide == 0) {
    TAMIS_FOR(i, 4) quad.at[i] = col + i < view.cols ? load_one(view, row, col + i) : 0;
    return quad;
  }
  if (holds(view, DType::f32)) return cell<float, Quad>(view, row, col);
  const Words<2> pairs = cell<std::uint16_t, Words<2>>(view, row, col);
  return {{low_half(pairs.at[0]), high_half(pairs.at[0]), low_half(pairs.at[1]), high_half(pairs.at[1])}};
}

// Nothing is stored past the row's end, or in an absent view.
TAMIS_DEVICE void store(const View& view, int row, int col, Quad quad, bool accumulate = false) {
  if (col >= view.cols) return;
  if (accumulate) {
    const Quad before = load(view, row, col);
    TAMIS_FOR(i, 4) quad.at[i] += before.at[i];
  }
  if (view.wide == 0) {
    TAMIS_FOR(i, 4) {
      if (col + i < view.cols) store_one(view, row, col + i, quad.at[i]);
    }
  } else if (holds(view, DType::f32)) {
    cell<float, Quad>(view, row, col) = quad;
  } else {
    cell<std::uint16_t, Words<2>>(view, row,
                                  col) = {{pack(quad.at[0], quad.at[1]), pack(quad.at[2], quad.at[3])}};
  }
}

// One row of a dropout mask: what each column is multiplied by.
class RowMask {
 public:
  TAMIS_DEVICE RowMask(const Mask& mask, int row)
      : seed_(mask.keys != nullptr ? Dropout::mix(global(mask.keys + row) ^ mask.site_hash) : 0),
        threshold_(mask.threshold),
        scale_(mask.scale) {}

  TAMIS_DEVICE float operator()(int col) const {
    if (threshold_ == 0) return scale_;
    const std::uint32_t hash = Dropout::mix(seed_ + static_cast<std::uint32_t>(col) * Dropout::kColumnStep);
    return static_cast<std::int32_t>(hash >> 8U) >= threshold_ ? scale_ : 0;
  }

  // Of an attention weight.
  TAMIS_DEVICE float operator()(int head, int position) const {
    return (*this)(static_cast<int>(head * Dropout::kColumnsPerHead + position));
  }

 private:
  std::uint32_t seed_;
  std::int32_t threshold_;
  float scale_;
};

// Over each group of kLanes neighbouring lanes. All of them get the same bits.
template <int kLanes = kWarp>
TAMIS_DEVICE float lanes_sum(float value) {
  TAMIS_UNROLL for (int step = kLanes / 2; step > 0; step /= 2) value +=
      __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

template <int kLanes = kWarp>
TAMIS_DEVICE float lanes_max(float value) {
  TAMIS_UNROLL for (int step = kLanes / 2; step > 0; step /= 2) {
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, step));
  }
  return value;
}

}  // namespace tamis::cuda

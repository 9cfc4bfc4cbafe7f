// CUDA C++ for the host's compiler: its intrinsics, and the operations at the top of kernels.cu.
// The layouts are those of the PTX ISA's "Matrix Fragments for mma.m16n8k16" and "movmatrix".
#pragma once

#include <bit>
#include <cmath>

#include "backend/simulated/threads.hpp"
#include "tensor/dtype.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.
namespace tamis::cuda {

inline const simulated::Extent& threadIdx = simulated::thread_index;
inline const simulated::Extent& blockIdx = simulated::block_index;

inline float __uint_as_float(std::uint32_t bits) { return std::bit_cast<float>(bits); }
inline float __expf(float x) { return std::exp(x); }

inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<std::int8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift);
  return sum;
}

inline void __syncthreads() { simulated::meet(simulated::Meeting::block); }
inline void __syncwarp() { simulated::meet(simulated::Meeting::warp); }

inline float __shfl_xor_sync(unsigned lanes, float value, int step) {
  if (lanes != 0xFFFFFFFFU) simulated::fault("a shuffle among some lanes, which is not simulated");
  const auto& all = simulated::meet(simulated::Meeting::shuffle, {std::bit_cast<std::uint32_t>(value)});
  return std::bit_cast<float>(all[threadIdx.x % simulated::kLanes ^ step][0]);
}
// NOLINTEND(readability-identifier-naming)

template <class T>
T& global(T* address) {
  return *reinterpret_cast<T*>(simulated::resolve(address, sizeof(T), alignof(T)));
}

inline std::uint32_t pack(float low, float high) {
  return to_bf16(low).bits | std::uint32_t{to_bf16(high).bits} << 16U;
}

inline std::uint16_t element_of(std::uint32_t pair, unsigned index) {
  return pair >> (index % 2 * 16) & 0xFFFFU;
}

inline void multiply_fragments(float (&c)[4], const std::uint32_t (&a)[4], const std::uint32_t (&b)[2]) {
  const auto& all = simulated::meet(simulated::Meeting::multiply, {a[0], a[1], a[2], a[3], b[0], b[1]});
  const unsigned lane = threadIdx.x % simulated::kLanes;
  simulated::counts.tensor_core_operations += lane == 0;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = lane / 4 + i / 2 * 8;
    const unsigned col = lane % 4 * 2 + i % 2;
    for (unsigned k = 0; k < 16; ++k) {
      const std::uint32_t from_a = all[row % 8 * 4 + k % 8 / 2][row / 8 + k / 8 * 2];
      const std::uint32_t from_b = all[col * 4 + k % 8 / 2][4 + k / 8];
      c[i] += to_float({element_of(from_a, k)}) * to_float({element_of(from_b, k)});
    }
  }
}

inline std::uint32_t transpose_fragment(std::uint32_t pair) {
  const auto& all = simulated::meet(simulated::Meeting::transpose, {pair});
  const unsigned lane = threadIdx.x % simulated::kLanes;
  const unsigned col = lane / 4;
  const auto at = [&](unsigned row) { return std::uint32_t{element_of(all[row * 4 + col / 2][0], col)}; };
  return at(lane % 4 * 2) | at(lane % 4 * 2 + 1) << 16U;
}

}  // namespace tamis::cuda

// What the integer matmuls' innermost loops share on vectors of 256 bits.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>

#include <array>
#include <cstring>

#include "backend/cpu/kernels.hpp"

#define TAMIS_AVX2 __attribute__((target("avx2")))

namespace tamis::cpu {

inline std::int32_t word_at(const std::byte* address) {
  std::int32_t word = 0;
  std::memcpy(&word, address, sizeof word);
  return word;
}

// With 16 registers, a strip is taken 16 columns at a time.
template <Index kRows>
struct NarrowSums {
  __m256i sums[kRows][2];

  TAMIS_AVX2 __attribute__((always_inline)) NarrowSums() {
#pragma GCC unroll 12
    for (Index i = 0; i < kRows * 2; ++i) sums[i / 2][i % 2] = _mm256_setzero_si256();
  }

  TAMIS_AVX2 __attribute__((always_inline)) void store(const Strip& strip, Index col) const {
#pragma GCC unroll 12
    for (Index i = 0; i < kRows * 2; ++i) {
      float* target = strip.c + i / 2 * strip.c_stride + col + i % 2 * 8;
      const __m256 sum = _mm256_cvtepi32_ps(sums[i / 2][i % 2]);
      _mm256_storeu_ps(target, strip.accumulate ? _mm256_add_ps(sum, _mm256_loadu_ps(target)) : sum);
    }
  }
};

TAMIS_AVX2 __attribute__((always_inline)) inline __m256i eight_words(const Word* words) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words));
}

template <template <Index> class Kernel, class... More>
void multiply_by_rows(const Strip& strip, const More&... more) {
  static constexpr std::array kByRows = {Kernel<1>::multiply, Kernel<2>::multiply, Kernel<3>::multiply,
                                         Kernel<4>::multiply, Kernel<5>::multiply, Kernel<6>::multiply};
  static_assert(kByRows.size() == kStripRows);
  kByRows[strip.rows - 1](strip, more...);
}

}  // namespace tamis::cpu
#endif

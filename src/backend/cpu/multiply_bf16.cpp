// The bf16 product's innermost loop. Highway has no bf16 dot product, so this one is in intrinsics.
#include <array>
#include <cstring>
#include <utility>

#include "backend/cpu/kernels.hpp"
#include "base/errors.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#define TAMIS_BF16 __attribute__((target("avx512f,avx512bw,avx512bf16")))

namespace tamis::cpu {
namespace {

constexpr Index kPanelVectors = kPanelWidth / kWidestVector;

// One word of depth. `Element` is a whole word, or the half that ends an odd depth.
template <class Element, Index kRows, Index kVectors>
TAMIS_BF16 __attribute__((always_inline)) inline void add_word(__m512 (&sums)[kRows][kVectors],
                                                               const std::byte* a, Index a_stride,
                                                               const Word* b) {
  __m512i right[kVectors];
#pragma GCC unroll 4
  for (Index v = 0; v < kVectors; ++v) right[v] = _mm512_load_si512(b + v * kWidestVector);
#pragma GCC unroll 6
  for (Index r = 0; r < kRows; ++r) {
    Element element;
    std::memcpy(&element, a + r * a_stride, sizeof element);
    const __m512i left = _mm512_set1_epi32(element);
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) {
      sums[r][v] = _mm512_dpbf16_ps(sums[r][v], reinterpret_cast<__m512bh>(left),
                                    reinterpret_cast<__m512bh>(right[v]));
    }
  }
}

template <Index kRows, Index kVectors>
TAMIS_BF16 void multiply_shape(const Strip& strip) {
  __m512 sums[kRows][kVectors];
  float* c = strip.c;
  const Index c_stride = strip.c_stride;
  const Index a_stride = strip.a_stride;
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) {
    __builtin_prefetch(c + i / kVectors * c_stride + i % kVectors * kWidestVector);
    sums[i / kVectors][i % kVectors] = _mm512_setzero_ps();
  }
  const std::byte* a = strip.a;
  const Word* b = strip.b;
  for (Index left = strip.depth / 2; left > 0; --left, a += sizeof(Word), b += kPanelWidth) {
    add_word<std::int32_t>(sums, a, a_stride, b);
  }
  if (strip.depth % 2 != 0) add_word<std::uint16_t>(sums, a, a_stride, b);
  const bool accumulate = strip.accumulate;
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) {
    float* target = c + i / kVectors * c_stride + i % kVectors * kWidestVector;
    const __m512 sum = sums[i / kVectors][i % kVectors];
    _mm512_storeu_ps(target, accumulate ? _mm512_add_ps(sum, _mm512_loadu_ps(target)) : sum);
  }
}

template <Index... kShapes>
constexpr auto shape_table(std::integer_sequence<Index, kShapes...> /*shapes*/) {
  return std::array{multiply_shape<kShapes / kPanelVectors + 1, kShapes % kPanelVectors + 1>...};
}

}  // namespace

void multiply_bf16(const Strip& strip) {
  static constexpr auto kShapes =
      shape_table(std::make_integer_sequence<Index, kStripRows * kPanelVectors>());
  kShapes[(strip.rows - 1) * kPanelVectors + ceil_div(strip.cols, kWidestVector) - 1](strip);
}

}  // namespace tamis::cpu

#else

void tamis::cpu::multiply_bf16(const Strip& /*strip*/) { fail("bf16 products need an x86-64 processor"); }

#endif

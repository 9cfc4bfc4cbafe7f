// The innermost loop of f32, bf16 and int8 matmuls with AVX-512. They differ in one instruction.
#include <array>
#include <cstring>
#include <utility>

#include "backend/cpu/kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#define TAMIS_AVX512 __attribute__((target("avx512f")))
#define TAMIS_AVX512_INLINED __attribute__((target("avx512f"), always_inline))

namespace tamis::cpu {
namespace {

constexpr Index kPanelVectors = kPanelWidth / kWidestVector;

// In assembly: around the intrinsics GCC copies sums between registers, and a core that is shared with
// another thread has no instructions to spare.
template <DType kType>
TAMIS_AVX512_INLINED inline void multiply_add(__m512& sum, __m512 left, __m512 right) {
  if constexpr (kType == DType::f32) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
  } else if constexpr (kType == DType::bf16) {
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
  } else {
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
  }
}

// One word of depth. `Element` is a whole word, or the half that ends an odd depth of bf16.
template <DType kType, class Element, Index kRows, Index kVectors>
TAMIS_AVX512_INLINED inline void add_word(__m512 (&sums)[kRows][kVectors],
                                          const std::byte* const (&rows)[kRows], const Word* b, Index word) {
  __m512 right[kVectors];
#pragma GCC unroll 4
  for (Index v = 0; v < kVectors; ++v) right[v] = _mm512_loadu_ps(b + word * kPanelWidth + v * kWidestVector);
#pragma GCC unroll 6
  for (Index r = 0; r < kRows; ++r) {
    Element element;
    std::memcpy(&element, rows[r] + word * sizeof(Word), sizeof element);
    const __m512 left = _mm512_castsi512_ps(_mm512_set1_epi32(element));
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) multiply_add<kType>(sums[r][v], left, right[v]);
  }
}

TAMIS_AVX512_INLINED inline void fetch_next_row(Upcoming::Rows& rows) {
  if (rows.data == nullptr) return;
#pragma GCC unroll 4
  for (Index line = 0; line < kPanelVectors; ++line) Upcoming::fetch(rows.data + line * Upcoming::kLine);
  rows.data += rows.stride;
}

template <DType kType, Index kRows, Index kVectors, bool kStreaming = false>
TAMIS_AVX512 void multiply_shape(const Strip& strip) {
  if constexpr (kType == DType::i8 && kVectors == kPanelVectors && !kStreaming) {
    if (strip.upcoming.stream_step > 0) return multiply_shape<kType, kRows, kVectors, true>(strip);
  }
  constexpr Index kTurn = Upcoming::kLine / sizeof(Word);
  __m512 sums[kRows][kVectors];
  const std::byte* rows[kRows];
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = _mm512_setzero_ps();
#pragma GCC unroll 6
  for (Index r = 0; r < kRows; ++r) rows[r] = strip.a + r * strip.a_stride;
  const Word* b = strip.b;
  const Index words =
      kType == DType::bf16 ? strip.depth / 2 : ceil_div(strip.depth, elements_per_word(kType));
  // Only whole panels are worth the longer code.
  const Index turns = kVectors == kPanelVectors ? words / kTurn : 0;
  Upcoming upcoming = strip.upcoming;
  for (Index turn = 0; turn < turns; ++turn) {
    if constexpr (!kStreaming) {
      Upcoming::fetch(upcoming.left);
      Upcoming::fetch(upcoming.left + strip.a_stride);
      upcoming.left += Upcoming::kLine;
      for (Index i = upcoming.weight_lines; i > 0; --i, upcoming.weights += Upcoming::kLine)
        Upcoming::fetch(upcoming.weights);
    }
    if (!kStreaming && turn < kRows) {
      fetch_next_row(upcoming.output);
      fetch_next_row(upcoming.other);
    }
#pragma GCC unroll 16
    for (Index word = 0; word < kTurn; ++word) {
      if constexpr (kStreaming) Upcoming::fetch(upcoming.weights += upcoming.stream_step);
      add_word<kType, std::int32_t>(sums, rows, b, word);
    }
    b += kTurn * kPanelWidth;
#pragma GCC unroll 6
    for (const std::byte*& row : rows) row += kTurn * sizeof(Word);
  }
  const Index rest = words - turns * kTurn;
  for (Index word = 0; word < rest; ++word) add_word<kType, std::int32_t>(sums, rows, b, word);
  if (kType == DType::bf16 && strip.depth % 2 != 0) add_word<kType, std::uint16_t>(sums, rows, b, rest);

  float* c = strip.c;
  const Index c_stride = strip.c_stride;
  const bool accumulate = strip.accumulate;
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) {
    float* target = c + i / kVectors * c_stride + i % kVectors * kWidestVector;
    __m512 sum = sums[i / kVectors][i % kVectors];
    if (kType == DType::i8) sum = _mm512_maskz_cvtepi32_ps(0xFFFF, _mm512_castps_si512(sum));
    _mm512_storeu_ps(target, accumulate ? _mm512_add_ps(sum, _mm512_loadu_ps(target)) : sum);
  }
}

template <DType kType, Index... kShapes>
constexpr auto shape_table(std::integer_sequence<Index, kShapes...> /*shapes*/) {
  return std::array{multiply_shape<kType, kShapes / kPanelVectors + 1, kShapes % kPanelVectors + 1>...};
}

template <DType kType>
void multiply_any_shape(const Strip& strip) {
  static constexpr auto kShapes =
      shape_table<kType>(std::make_integer_sequence<Index, kStripRows * kPanelVectors>());
  kShapes[(strip.rows - 1) * kPanelVectors + ceil_div(strip.cols, kWidestVector) - 1](strip);
}

}  // namespace

Multiply avx512_multiply(DType operand) {
  return operand == DType::f32    ? multiply_any_shape<DType::f32>
         : operand == DType::bf16 ? multiply_any_shape<DType::bf16>
                                  : multiply_any_shape<DType::i8>;
}

}  // namespace tamis::cpu

#else

tamis::cpu::Multiply tamis::cpu::avx512_multiply(DType /*operand*/) { return nullptr; }

#endif

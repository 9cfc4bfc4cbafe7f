// A matmul's innermost loop with AVX-512. The arithmetics differ only in an Instruction, which gives
// kOperand, the operands' type, and multiply_add(sums, left, right) for the words of a vector.
#pragma once

#include <array>
#include <cstring>
#include <utility>

#include "backend/cpu/kernels.hpp"

// A stand-in for an instruction defines this as nothing, and then runs on any processor.
#if !defined(TAMIS_AVX512) && defined(__x86_64__)
#define TAMIS_AVX512 __attribute__((target("avx512f")))
#elif !defined(TAMIS_AVX512)
#define TAMIS_AVX512
#endif
#define TAMIS_AVX512_INLINED TAMIS_AVX512 __attribute__((always_inline))

// In assembly: around the intrinsics GCC copies sums between registers, and a core that is shared with
// another thread has no instructions to spare.
#define TAMIS_AVX512_INSTRUCTION(Name, operand, mnemonic)                                         \
  struct Name {                                                                                   \
    static constexpr DType kOperand = operand;                                                    \
    TAMIS_AVX512_INLINED static void multiply_add(avx512::Words& sums, const avx512::Words& left, \
                                                  const avx512::Words& right) {                   \
      asm volatile(mnemonic " %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));                  \
    }                                                                                             \
  }

namespace tamis::cpu::avx512 {

using Words = std::int32_t __attribute__((vector_size(64)));
using Floats = float __attribute__((vector_size(64)));

constexpr Index kPanelVectors = kPanelWidth / kWidestVector;

// `target` need not be aligned.
TAMIS_AVX512_INLINED inline void store(const Floats& sums, float* target, bool accumulate) {
  Floats total = sums;
  if (Floats before; accumulate) {
    std::memcpy(&before, target, sizeof before);
    total += before;
  }
  std::memcpy(target, &total, sizeof total);
}

// One word of depth. `Element` is a whole word, or the half that ends an odd depth of bf16.
template <class Instruction, class Element, Index kRows, Index kVectors>
TAMIS_AVX512_INLINED inline void add_word(Words (&sums)[kRows][kVectors],
                                          const std::byte* const (&rows)[kRows], const Word* b, Index word) {
  Words right[kVectors];
#pragma GCC unroll 4
  for (Index v = 0; v < kVectors; ++v)
    std::memcpy(&right[v], b + word * kPanelWidth + v * kWidestVector, sizeof(Words));
#pragma GCC unroll 6
  for (Index r = 0; r < kRows; ++r) {
    Element element;
    std::memcpy(&element, rows[r] + word * sizeof(Word), sizeof element);
    const Words left = Words{} + element;
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) Instruction::multiply_add(sums[r][v], left, right[v]);
  }
}

TAMIS_AVX512_INLINED inline void fetch_next_row(Upcoming::Rows& rows) {
  if (rows.data == nullptr) return;
#pragma GCC unroll 4
  for (Index line = 0; line < kPanelVectors; ++line) Upcoming::fetch(rows.data + line * Upcoming::kLine);
  rows.data += rows.stride;
}

template <class Instruction, Index kRows, Index kVectors, bool kStreaming = false>
TAMIS_AVX512 void multiply_shape(const Strip& strip) {
  constexpr DType kType = Instruction::kOperand;
  if constexpr (kType == DType::i8 && kVectors == kPanelVectors && !kStreaming) {
    if (strip.upcoming.stream_step > 0) return multiply_shape<Instruction, kRows, kVectors, true>(strip);
  }
  constexpr Index kTurn = Upcoming::kLine / sizeof(Word);
  Words sums[kRows][kVectors];
  const std::byte* rows[kRows];
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = Words{};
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
      add_word<Instruction, std::int32_t>(sums, rows, b, word);
    }
    b += kTurn * kPanelWidth;
#pragma GCC unroll 6
    for (const std::byte*& row : rows) row += kTurn * sizeof(Word);
  }
  const Index rest = words - turns * kTurn;
  for (Index word = 0; word < rest; ++word) add_word<Instruction, std::int32_t>(sums, rows, b, word);
  if (kType == DType::bf16 && strip.depth % 2 != 0) add_word<Instruction, std::uint16_t>(sums, rows, b, rest);

  float* c = strip.c;
  const Index c_stride = strip.c_stride;
  const bool accumulate = strip.accumulate;
#pragma GCC unroll 24
  for (Index i = 0; i < kRows * kVectors; ++i) {
    float* target = c + i / kVectors * c_stride + i % kVectors * kWidestVector;
    const Words bits = sums[i / kVectors][i % kVectors];
    constexpr bool kIntegers = kType == DType::i8 || kType == DType::i16;
    store(kIntegers ? __builtin_convertvector(bits, Floats) : (Floats)bits, target, accumulate);
  }
}

template <class Instruction, Index... kShapes>
constexpr auto shape_table(std::integer_sequence<Index, kShapes...> /*shapes*/) {
  return std::array{multiply_shape<Instruction, kShapes / kPanelVectors + 1, kShapes % kPanelVectors + 1>...};
}

template <class Instruction>
void multiply(const Strip& strip) {
  static constexpr auto kShapes =
      shape_table<Instruction>(std::make_integer_sequence<Index, kStripRows * kPanelVectors>());
  kShapes[(strip.rows - 1) * kPanelVectors + ceil_div(strip.cols, kWidestVector) - 1](strip);
}

}  // namespace tamis::cpu::avx512

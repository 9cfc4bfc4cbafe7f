// The int16 matmul's innermost loops. Every version gives the same sums.
#include <array>

#include "backend/cpu/multiply_avx2.hpp"
#include "backend/cpu/multiply_avx512.hpp"
#include "backend/cpu/multiply_neon.hpp"

namespace tamis::cpu {
namespace {

void multiply_int16_portably(const Strip& strip) {
  for (Index row = 0; row < strip.rows; ++row) {
    // The unused columns hold leftovers, whose sums may wrap.
    std::array<Word, kPanelWidth> sums{};
    const auto* a = reinterpret_cast<const std::int16_t*>(strip.a + row * strip.a_stride);
    const auto* b = reinterpret_cast<const std::int16_t*>(strip.b);
    for (Index depth = 0; depth < strip.depth; depth += 2, a += 2) {
      for (Word& sum : sums) {
        sum += static_cast<Word>(a[0] * b[0]) + static_cast<Word>(a[1] * b[1]);
        b += 2;
      }
    }
    float* c = strip.c + row * strip.c_stride;
    for (Index col = 0; col < round_up(strip.cols, kWidestVector); ++col)
      c[col] = static_cast<float>(static_cast<std::int32_t>(sums[col])) + (strip.accumulate ? c[col] : 0);
  }
}

#ifdef __x86_64__

TAMIS_AVX512_INSTRUCTION(DotInt16, DType::i16, "vpdpwssd");

template <bool kVnni, Index kRows>
TAMIS_AVX2 __attribute__((always_inline)) inline void add_pairs(NarrowSums<kRows>& block, const std::byte* a,
                                                                Index a_stride, const Word* b) {
  const __m256i right[] = {eight_words(b), eight_words(b + 8)};
#pragma GCC unroll 6
  for (Index r = 0; r < kRows; ++r) {
    __m256i left = _mm256_set1_epi32(word_at(a + r * a_stride));
    auto& [first, second] = block.sums[r];
    if constexpr (kVnni) {
      asm volatile("%{vex%} vpdpwssd %3, %2, %0; %{vex%} vpdpwssd %4, %2, %1"
                   : "+&x"(first), "+x"(second)
                   : "x"(left), "x"(right[0]), "x"(right[1]));
    } else {
      __m256i product;
      asm volatile("vpmaddwd %4, %2, %3; vpaddd %3, %0, %0; vpmaddwd %5, %2, %2; vpaddd %2, %1, %1"
                   : "+&x"(first), "+x"(second), "+&x"(left), "=&x"(product)
                   : "x"(right[0]), "x"(right[1])
                   : "memory");
    }
  }
}

template <bool kVnni>
struct Narrow {
  template <Index kRows>
  struct Kernel {
    TAMIS_AVX2 static void multiply(const Strip& strip) {
      constexpr Index kTurn = 4;
      const Index a_stride = strip.a_stride;
      const Index words = ceil_div(strip.depth, 2);
      const Index turns = words / kTurn;
      // Each block of columns fetches its share of the next weights, a little in each turn.
      const Index step =
          strip.upcoming.weight_lines * Upcoming::kLine * kTurn / 16 * kWidestVector / kPanelWidth;
      const std::byte* ahead = strip.upcoming.weights;
      for (Index col = 0; col < strip.cols; col += kWidestVector) {
        strip.upcoming.fetch_outputs(col);
        NarrowSums<kRows> block;
        const std::byte* a = strip.a;
        const Word* b = strip.b + col;
        for (Index turn = turns; turn > 0; --turn, ahead += step) {
          Upcoming::fetch(ahead);
#pragma GCC unroll 4
          for (Index word = 0; word < kTurn; ++word, a += sizeof(Word), b += kPanelWidth)
            add_pairs<kVnni>(block, a, a_stride, b);
        }
        for (Index rest = words % kTurn; rest > 0; --rest, a += sizeof(Word), b += kPanelWidth)
          add_pairs<kVnni>(block, a, a_stride, b);
        block.store(strip, col);
      }
    }
  };
};

#endif

}  // namespace

MicroKernel int16_micro_kernel([[maybe_unused]] const Processor& processor) {
#ifdef __x86_64__
  if (processor.vnni && processor.isa == Isa::best) return {avx512::multiply<DotInt16>};
  if (processor.vnni) return {multiply_by_rows<Narrow<true>::Kernel>};
  if (processor.isa != Isa::portable) return {multiply_by_rows<Narrow<false>::Kernel>};
#elif defined(__aarch64__)
  if (processor.isa != Isa::portable) return {neon::multiply_int16};
#endif
  return {multiply_int16_portably};
}

}  // namespace tamis::cpu

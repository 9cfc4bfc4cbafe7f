// The int8 matmul's innermost loops. Highway has no such dot product.
#include <array>

#include "backend/cpu/multiply_avx2.hpp"
#include "backend/cpu/multiply_avx512.hpp"
#include "backend/cpu/multiply_neon.hpp"
#include "backend/cpu/saturation.hpp"

namespace tamis::cpu {
namespace {

constexpr Index kBytesPerWord = elements_per_word(DType::i8);

void multiply_int8_portably(const Strip& strip) {
  for (Index row = 0; row < strip.rows; ++row) {
    std::array<std::int32_t, kPanelWidth> sums{};
    const auto* a = reinterpret_cast<const std::uint8_t*>(strip.a + row * strip.a_stride);
    const auto* b = reinterpret_cast<const std::int8_t*>(strip.b);
    for (Index depth = 0; depth < strip.depth; depth += kBytesPerWord, a += kBytesPerWord) {
      for (std::int32_t& sum : sums) {
        sum += a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
        b += kBytesPerWord;
      }
    }
    float* c = strip.c + row * strip.c_stride;
    for (Index col = 0; col < round_up(strip.cols, kWidestVector); ++col)
      c[col] = static_cast<float>(sums[col]) + (strip.accumulate ? c[col] : 0);
  }
}

#ifdef __x86_64__

TAMIS_AVX512_INSTRUCTION(DotInt8, DType::i8, "vpdpbusd");

// The instructions that add to the sums are in assembly: around their intrinsics, GCC copies every sum.

template <Index kRows>
struct Avx2Vnni {
  TAMIS_AVX2 static void multiply(const Strip& strip) {
    const Index a_stride = strip.a_stride;
    const Index words = ceil_div(strip.depth, kBytesPerWord);
    for (Index col = 0; col < strip.cols; col += kWidestVector) {
      strip.upcoming.fetch_for_block(col, kWidestVector, words);
      const std::byte* stream = strip.upcoming.weights;
      const Index step = strip.upcoming.stream_step;
      NarrowSums<kRows> block;
      for (Index word = 0; word < words; ++word) {
        Upcoming::fetch(stream += step);
        const Word* b = strip.b + word * kPanelWidth + col;
        const __m256i right[] = {eight_words(b), eight_words(b + 8)};
#pragma GCC unroll 6
        for (Index r = 0; r < kRows; ++r) {
          const __m256i left = _mm256_set1_epi32(word_at(strip.a + r * a_stride + word * kBytesPerWord));
          asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(block.sums[r][0]) : "x"(left), "x"(right[0]));
          asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(block.sums[r][1]) : "x"(left), "x"(right[1]));
        }
      }
      block.store(strip, col);
    }
  }
};

// Three instructions for 32 products. The sums start from what the first of them will lose.
template <Index kRows>
struct Avx2Mended {
  TAMIS_AVX2 static void multiply(const Strip& strip, const StripSums& lost) {
    const Index a_stride = strip.a_stride;
    const Index words = ceil_div(strip.depth, kBytesPerWord);
    const __m256i ones = _mm256_set1_epi16(1);
    for (Index byte = 0; byte < strip.depth && strip.upcoming.left != nullptr; byte += Upcoming::kLine) {
      Upcoming::fetch(strip.upcoming.left + byte);
      Upcoming::fetch(strip.upcoming.left + a_stride + byte);
    }
    for (Index col = 0; col < strip.cols; col += kWidestVector) {
      strip.upcoming.fetch_for_block(col, kWidestVector, words);
      const std::byte* stream = strip.upcoming.weights;
      const Index step = strip.upcoming.stream_step;
      NarrowSums<kRows> block;
#pragma GCC unroll 12
      for (Index i = 0; i < kRows * 2; ++i)
        block.sums[i / 2][i % 2] = eight_words(&lost[i / 2][col + i % 2 * 8]);
      const std::byte* a = strip.a;
      const Word* b = strip.b + col;
      for (const std::byte* end = a + words * kBytesPerWord; a != end; a += kBytesPerWord, b += kPanelWidth) {
        Upcoming::fetch(stream += step);
        // No register is left for the second eight columns.
        const __m256i right = eight_words(b);
#pragma GCC unroll 6
        for (Index r = 0; r < kRows; ++r) {
          __m256i left = _mm256_set1_epi32(word_at(a + r * a_stride));
          __m256i product;
          asm volatile(
              "vpmaddubsw %4, %2, %3; vpmaddubsw %5, %2, %2; vpmaddwd %6, %3, %3; vpmaddwd %6, %2, %2;"
              "vpaddd %3, %0, %0; vpaddd %2, %1, %1"
              : "+x"(block.sums[r][0]), "+x"(block.sums[r][1]), "+&x"(left), "=&x"(product)
              : "x"(right), "m"(*reinterpret_cast<const __m256i_u*>(b + 8)), "x"(ones)
              : "memory");
        }
      }
      block.store(strip, col);
    }
  }
};

// Four instructions for 32 products, which cannot saturate: a word's even bytes as 16 bits, then its odd.
template <Index kRows>
struct Avx2Widened {
  TAMIS_AVX2 static void multiply(const Strip& strip) {
    const Index words = ceil_div(strip.depth, kBytesPerWord);
    Word widened[2][kRows][kDepthBlock];
    for (Index r = 0; r < kRows; ++r) {
      // Rows are scratch, so whole vectors can be read.
      for (Index word = 0; word < words; word += 8) {
        const __m256i bytes = eight_words(reinterpret_cast<const Word*>(strip.a + r * strip.a_stride) + word);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(&widened[0][r][word]),
                            _mm256_and_si256(bytes, _mm256_set1_epi16(0xFF)));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(&widened[1][r][word]), _mm256_srli_epi16(bytes, 8));
      }
    }
    for (Index col = 0; col < strip.cols; col += kWidestVector) {
      strip.upcoming.fetch_for_block(col, kWidestVector, words);
      const std::byte* stream = strip.upcoming.weights;
      const Index step = strip.upcoming.stream_step;
      NarrowSums<kRows> block;
      for (Index word = 0; word < words; ++word) {
        Upcoming::fetch(stream += step);
        const Word* b = strip.b + word * kPanelWidth + col;
#pragma GCC unroll 2
        for (int odd = 0; odd < 2; ++odd) {
          const __m256i right[] = {signed_half(b, odd), signed_half(b + 8, odd)};
#pragma GCC unroll 6
          for (Index r = 0; r < kRows; ++r) {
            __m256i left = _mm256_set1_epi32(static_cast<int>(widened[odd][r][word]));
            __m256i product;
            asm volatile("vpmaddwd %4, %2, %3; vpaddd %3, %0, %0; vpmaddwd %5, %2, %2; vpaddd %2, %1, %1"
                         : "+x"(block.sums[r][0]), "+x"(block.sums[r][1]), "+&x"(left), "=&x"(product)
                         : "x"(right[0]), "x"(right[1])
                         : "memory");
          }
        }
      }
      block.store(strip, col);
    }
  }

  TAMIS_AVX2 __attribute__((always_inline)) static __m256i signed_half(const Word* words, int odd) {
    const __m256i bytes = eight_words(words);
    return _mm256_srai_epi16(odd != 0 ? bytes : _mm256_slli_epi16(bytes, 8), 8);
  }
};

void multiply_without_vnni(const Strip& strip) {
  StripSums lost;
  if (strip.pair_sizes != nullptr && find_saturation(strip, lost))
    return multiply_by_rows<Avx2Mended>(strip, lost);
  multiply_by_rows<Avx2Widened>(strip);
}

#endif

}  // namespace

MicroKernel int8_micro_kernel([[maybe_unused]] const Processor& processor) {
#ifdef __x86_64__
  if (processor.vnni && processor.isa == Isa::best) return {avx512::multiply<DotInt8>};
  if (processor.vnni) return {multiply_by_rows<Avx2Vnni>};
  if (processor.isa != Isa::portable) return {multiply_without_vnni, measure_pairs};
#elif defined(__aarch64__)
  if (processor.i8mm) return {.multiply = neon::multiply_by_usmmla, .name = "usmmla"};
  if (processor.dotprod) return {.multiply = neon::multiply_by_udot, .name = "udot"};
  if (processor.isa != Isa::portable) return {neon::multiply_int8};
#endif
  return {multiply_int8_portably};
}

}  // namespace tamis::cpu

#include "backend/cpu/saturation.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tamis::cpu {
namespace {

constexpr Index kLanes = sizeof(__m256i) / sizeof(Word);

TAMIS_AVX2 __m256i load_vector(const void* address) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(address));
}

// A bit for each word in which either half is 32,768 or more.
TAMIS_AVX2 unsigned past_16_bits(__m256i halves) {
  return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_or_si256(halves, _mm256_slli_epi32(halves, 16))));
}

TAMIS_AVX2 __m256i loss(__m256i inputs, __m256i levels) {
  const __m256i ones = _mm256_set1_epi16(1);
  const auto sums = [&](__m256i of)
                        TAMIS_AVX2 { return _mm256_madd_epi16(_mm256_maddubs_epi16(of, levels), ones); };
  // One product alone always fits.
  const __m256i even = _mm256_set1_epi16(0xFF);
  const __m256i exact =
      _mm256_add_epi32(sums(_mm256_and_si256(even, inputs)), sums(_mm256_andnot_si256(even, inputs)));
  return _mm256_sub_epi32(exact, sums(inputs));
}

// Only levels of one sign can saturate, so no row does unless `peaks`, the largest inputs of any row, do.
TAMIS_AVX2 void add_losses(const Strip& strip, Index word, __m256i peaks, StripSums& lost) {
  for (Index col = 0; col < strip.cols; col += kLanes) {
    const __m256i levels = load_vector(strip.b + word * kPanelWidth + col);
    const __m256i sizes = _mm256_abs_epi16(_mm256_maddubs_epi16(peaks, levels));
    if (past_16_bits(_mm256_add_epi16(sizes, _mm256_set1_epi16(1))) == 0) continue;
    for (Index row = 0; row < strip.rows; ++row) {
      const __m128i inputs = _mm_loadu_si32(strip.a + row * strip.a_stride + word * sizeof(Word));
      const __m256i sum =
          _mm256_add_epi32(load_vector(&lost[row][col]), loss(_mm256_broadcastd_epi32(inputs), levels));
      std::memcpy(&lost[row][col], &sum, sizeof sum);
    }
  }
}

}  // namespace

TAMIS_AVX2 void measure_pairs(const Word* panel, Index words, PairSizes& sizes) {
  for (Index word = 0; word < words; ++word) {
    __m256i wide = _mm256_setzero_si256();
    for (Index col = 0; col < kPanelWidth; col += kLanes) {
      const __m256i levels = load_vector(panel + word * kPanelWidth + col);
      wide = _mm256_max_epu16(wide, _mm256_abs_epi16(_mm256_maddubs_epi16(_mm256_set1_epi8(1), levels)));
    }
    __m128i most = _mm_max_epu16(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
    most = _mm_max_epu16(most, _mm_srli_si128(most, 8));
    _mm_storeu_si32(&sizes.largest[2 * word], _mm_max_epu16(most, _mm_srli_si128(most, 4)));
  }
  std::fill(sizes.largest.begin() + 2 * words, sizes.largest.begin() + 2 * round_up(words, kLanes), 0);
}

TAMIS_AVX2 bool find_saturation(const Strip& strip, StripSums& lost) {
  const Index words = ceil_div(strip.depth, elements_per_word(DType::i8));
  std::array<Word, kDepthBlock> peaks;
  std::array<std::uint64_t, kDepthBlock / 64> suspects{};
  Index count = 0;
  // Rows are scratch, so whole vectors can be read.
  for (Index word = 0; word < words; word += kLanes) {
    __m256i peak = _mm256_setzero_si256();
    for (Index row = 0; row < strip.rows; ++row)
      peak = _mm256_max_epu8(peak, load_vector(strip.a + row * strip.a_stride + word * sizeof(Word)));
    std::memcpy(&peaks[word], &peak, sizeof peak);
    const __m256i larger = _mm256_srli_epi16(_mm256_max_epu8(peak, _mm256_slli_epi16(peak, 8)), 8);
    const std::uint64_t marks =
        past_16_bits(_mm256_mullo_epi16(larger, load_vector(&strip.pair_sizes->largest[2 * word])));
    suspects[word / 64] |= marks << (word % 64);
    count += std::popcount(marks);
  }
  if (count > words / 2) return false;
  lost = {};
  for (Index first = 0; first < words; first += 64) {
    for (std::uint64_t marks = suspects[first / 64]; marks != 0; marks &= marks - 1) {
      const Index word = first + std::countr_zero(marks);
      add_losses(strip, word, _mm256_set1_epi32(static_cast<int>(peaks[word])), lost);
    }
  }
  return true;
}

}  // namespace tamis::cpu

#endif

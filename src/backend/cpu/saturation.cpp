#include "backend/cpu/saturation.hpp"

#ifdef __x86_64__

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/cpu/multiply_avx2.hpp"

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
TAMIS_AVX2 bool saturates(Word peaks, const Word* levels) {
  const __m256i sums = _mm256_maddubs_epi16(_mm256_set1_epi32(static_cast<int>(peaks)), load_vector(levels));
  return past_16_bits(_mm256_add_epi16(_mm256_abs_epi16(sums), _mm256_set1_epi16(1))) != 0;
}

// `place` is that of eight words in the panel.
TAMIS_AVX2 void add_losses(const Strip& strip, std::size_t place, StripSums& lost) {
  const __m256i levels = load_vector(strip.b + place);
  const std::byte* inputs = strip.a + place / kPanelWidth * sizeof(Word);
  const Index stride = strip.a_stride;
  for (Index row = 0, rows = strip.rows; row < rows; ++row, inputs += stride) {
    Word* target = &lost[row][place % kPanelWidth];
    const __m256i more = loss(_mm256_broadcastd_epi32(_mm_loadu_si32(inputs)), levels);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(target), _mm256_add_epi32(load_vector(target), more));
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

// Words are sifted by their sizes, then their vectors by the peaks. No branch follows either test, since it
// could not be predicted.
TAMIS_AVX2 bool find_saturation(const Strip& strip, StripSums& lost) {
  const Index words = ceil_div(strip.depth, elements_per_word(DType::i8));
  std::array<const std::byte*, kStripRows> rows{};
  for (Index row = 0; row < kStripRows; ++row)
    rows[row] = strip.a + std::min(row, strip.rows - 1) * strip.a_stride;
  std::array<Word, kDepthBlock> peaks;
  std::array<std::uint64_t, kDepthBlock / 64> suspects{};
  // Rows are scratch, so whole vectors can be read.
  for (std::size_t word = 0; std::cmp_less(word, words); word += kLanes) {
    __m256i peak = _mm256_setzero_si256();
#pragma GCC unroll 6
    for (const std::byte* row : rows) peak = _mm256_max_epu8(peak, load_vector(row + word * sizeof(Word)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(&peaks[word]), peak);
    const __m256i larger = _mm256_srli_epi16(_mm256_max_epu8(peak, _mm256_slli_epi16(peak, 8)), 8);
    const __m256i bounds = _mm256_mullo_epi16(larger, load_vector(&strip.pair_sizes->largest[2 * word]));
    suspects[word / 64] |= std::uint64_t{past_16_bits(bounds)} << (word % 64);
  }

  std::array<std::uint16_t, kDepthBlock + kPanelWidth / kLanes> places;
  Index count = 0;
  for (Index first = 0; first < words; first += 64) {
    for (std::uint64_t marks = suspects[first / 64]; marks != 0; marks &= marks - 1) {
      const Index word = first + std::countr_zero(marks);
#pragma GCC unroll 8
      for (Index col = 0; col < kPanelWidth; col += kLanes) {
        const Index place = word * kPanelWidth + col;
        places[count] = static_cast<std::uint16_t>(place);
        count += static_cast<Index>(saturates(peaks[word], strip.b + place));
      }
      if (count > words / 2) return false;
    }
  }
  lost = {};
  for (Index i = 0; i < count; ++i) add_losses(strip, places[i], lost);
  return true;
}

}  // namespace tamis::cpu

#endif

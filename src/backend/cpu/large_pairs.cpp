#include "backend/cpu/large_pairs.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tamis::cpu {
namespace {

constexpr Index kPairsPerRow = 2 * kPanelWidth;
static_assert(kPairsPerRow * kDepthBlock <= UINT16_MAX);

// A bit for each of 32 pairs.
__attribute__((target("avx2"))) std::uint64_t mark_large(const __m256i* levels) {
  const __m256i ones = _mm256_set1_epi8(1);
  const __m256i first = _mm256_abs_epi16(_mm256_maddubs_epi16(ones, _mm256_loadu_si256(levels)));
  const __m256i second = _mm256_abs_epi16(_mm256_maddubs_epi16(ones, _mm256_loadu_si256(levels + 1)));
  // Packing interleaves the halves of the two, and leaves the top bit set from 128 up.
  const __m256i sizes = _mm256_permute4x64_epi64(_mm256_packus_epi16(first, second), 0b11'01'10'00);
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(sizes));
}

int excess(const std::uint8_t* inputs, const LargePairs::Pair& pair) {
  const int sum = inputs[0] * pair.levels[0] + inputs[1] * pair.levels[1];
  return sum - std::clamp(sum, INT16_MIN, INT16_MAX);
}

}  // namespace

__attribute__((target("avx2"))) void find_large_pairs(const Word* panel, Index words, LargePairs& found) {
  const auto* levels = reinterpret_cast<const std::int8_t*>(panel);
  Index count = 0;
  found.count = -1;
  for (Index first = 0; first < words * kPairsPerRow; first += 64) {
    const auto* vectors = reinterpret_cast<const __m256i*>(levels + 2 * first);
    std::uint64_t marks = mark_large(vectors) | mark_large(vectors + 2) << 32U;
    for (; marks != 0; marks &= marks - 1) {
      if (count == words * LargePairs::kMostPerWord) return;
      const Index place = first + std::countr_zero(marks);
      found.pairs[count++] = {static_cast<std::uint16_t>(place), {levels[2 * place], levels[2 * place + 1]}};
    }
  }
  found.count = count;
}

__attribute__((target("avx2"))) StripSums lost_to_saturation(const Strip& strip) {
  const auto* inputs = reinterpret_cast<const std::uint8_t*>(strip.a);
  std::array<std::uint8_t, kDepthBlock * sizeof(Word)> peaks;
  // Rows are scratch, so whole vectors can be read.
  for (Index depth = 0; depth < strip.depth; depth += sizeof(__m256i)) {
    __m256i peak = _mm256_setzero_si256();
    for (Index row = 0; row < strip.rows; ++row) {
      const auto* part = reinterpret_cast<const __m256i*>(inputs + row * strip.a_stride + depth);
      peak = _mm256_max_epu8(peak, _mm256_loadu_si256(part));
    }
    std::memcpy(&peaks[depth], &peak, sizeof peak);
  }
  StripSums lost{};
  for (Index i = 0; i < strip.large_pairs->count; ++i) {
    const LargePairs::Pair& pair = strip.large_pairs->pairs[i];
    const Index depth = 2 * (pair.place / kPairsPerRow * 2 + pair.place % 2);
    // A large pair's levels have one sign, so no row saturates unless the peaks do.
    if (excess(&peaks[depth], pair) == 0) continue;
    for (Index row = 0; row < strip.rows; ++row)
      lost[row][pair.place % kPairsPerRow / 2] += excess(inputs + row * strip.a_stride + depth, pair);
  }
  return lost;
}

}  // namespace tamis::cpu

#endif

#include "backend/cpu/multiply_neon.hpp"

#ifdef __aarch64__
#include <arm_neon.h>

#include <array>
#include <cstring>

// Only the functions that are marked so hold an extension's instructions. Those are in assembly, since not
// every compiler offers their intrinsics to a build for all cores.
#if defined(__clang__)
#define TAMIS_NEON_WITH(extension) __attribute__((target(extension)))
#elif defined(__ARM_FEATURE_DOTPROD)
#define TAMIS_NEON_WITH(extension) __attribute__((target("+" extension)))
#else
#define TAMIS_NEON_WITH(extension) __attribute__((target("arch=armv8.2-a+" extension)))
#endif
#define TAMIS_NEON_INLINED __attribute__((always_inline)) inline

namespace tamis::cpu::neon {
namespace {

// Every operand and sum is held as four words, whatever they mean.
using Quad = uint32x4_t;

TAMIS_NEON_INLINED Quad quad_at(const std::byte* address) {
  return vreinterpretq_u32_u8(vld1q_u8(reinterpret_cast<const std::uint8_t*>(address)));
}

TAMIS_NEON_INLINED Word word_at(const std::byte* address) {
  Word word = 0;
  std::memcpy(&word, address, sizeof word);
  return word;
}

template <DType kOperand>
TAMIS_NEON_INLINED void store(Quad bits, float* target, bool accumulate) {
  constexpr bool kFloats = kOperand == DType::f32 || kOperand == DType::bf16;
  const float32x4_t sums = kFloats ? vreinterpretq_f32_u32(bits) : vcvtq_f32_s32(vreinterpretq_s32_u32(bits));
  vst1q_f32(target, accumulate ? vaddq_f32(sums, vld1q_f32(target)) : sums);
}

// A block of columns fetches its share of the next weights, a little with each word.
class Fetcher {
 public:
  TAMIS_NEON_INLINED Fetcher(const Strip& strip, Index block_cols)
      : ahead_(strip.upcoming.weights),
        step_((strip.upcoming.stream_step + strip.upcoming.weight_lines * Upcoming::kLine / 16) * block_cols /
              kPanelWidth) {}

  TAMIS_NEON_INLINED void pass(Index words) { Upcoming::fetch(ahead_ += words * step_); }

 private:
  const std::byte* ahead_;
  Index step_;
};

// Before i8mm, no instruction multiplies unsigned bytes by signed ones. So 128 is added to each weight, and
// the sums start from minus 128 times the sum of their row.
TAMIS_NEON_INLINED Word excess_of(const std::byte* row, Index words) {
  Quad sums = vdupq_n_u32(0);
  const auto add = [&sums](Quad bytes) { sums = vpadalq_u16(sums, vpaddlq_u8(vreinterpretq_u8_u32(bytes))); };
  Index word = 0;
  for (; word + 4 <= words; word += 4) add(quad_at(row + word * sizeof(Word)));
  for (; word < words; ++word) add(Quad{word_at(row + word * sizeof(Word))});
  return 128 * vaddvq_u32(sums);
}

// These add the products of one word of a row with those of four columns. With two kParts, a column's sum is
// kept in two neighbouring halves.

// Around the intrinsic, GCC copies sums between registers and spills them.
struct Fmla {
  static constexpr DType kOperand = DType::f32;
  static constexpr Index kParts = 1;

  TAMIS_NEON_INLINED static void add(Quad* sums, Word left, Quad right) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sums[0]) : "w"(right), "w"(left));
  }
};

struct Udot {
  static constexpr DType kOperand = DType::i8;
  static constexpr Index kParts = 1;

  TAMIS_NEON_INLINED static void add(Quad* sums, Word left, Quad right) {
    asm volatile("udot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums[0]) : "w"(right), "w"(left));
  }
};

struct WidenedBytes {
  static constexpr DType kOperand = DType::i8;
  static constexpr Index kParts = 2;

  TAMIS_NEON_INLINED static void add(Quad* sums, Word left, Quad right) {
    Quad product;
    asm volatile(
        "umull %2.8h, %3.8b, %4.8b\n uadalp %0.4s, %2.8h\n umull2 %2.8h, %3.16b, %4.16b\n uadalp %1.4s, %2.8h"
        : "+&w"(sums[0]), "+w"(sums[1]), "=&w"(product)
        : "w"(right), "w"(vdupq_n_u32(left)));
  }
};

struct WidenedHalves {
  static constexpr DType kOperand = DType::i16;
  static constexpr Index kParts = 2;

  TAMIS_NEON_INLINED static void add(Quad* sums, Word left, Quad right) {
    asm volatile("smlal %0.4s, %2.4h, %3.4h\n smlal2 %1.4s, %2.8h, %3.8h"
                 : "+&w"(sums[0]), "+w"(sums[1])
                 : "w"(right), "w"(vdupq_n_u32(left)));
  }
};

template <class Instruction, Index kRows>
TAMIS_NEON_INLINED void multiply_by_words(const Strip& strip) {
  constexpr DType kType = Instruction::kOperand;
  constexpr Index kParts = Instruction::kParts;
  constexpr Index kVectors = 4 / kParts;
  const Index words = ceil_div(strip.depth, elements_per_word(kType));
  const Index a_stride = strip.a_stride;
  std::array<Word, kRows> excess{};
  for (Index r = 0; r < kRows && kType == DType::i8; ++r)
    excess[r] = excess_of(strip.a + r * a_stride, words);
  Fetcher fetcher(strip, 4 * kVectors);
  for (Index col = 0; col < round_up(strip.cols, kWidestVector); col += 4 * kVectors) {
    if (col % kWidestVector == 0) strip.upcoming.fetch_outputs(col);
    Quad sums[kRows][4];
#pragma GCC unroll 24
    for (Index i = 0; i < kRows * 4; ++i) sums[i / 4][i % 4] = vdupq_n_u32(0 - excess[i / 4] / kParts);
    const std::byte* a = strip.a;
    const Word* b = strip.b + col;
    for (Index word = 0; word < words; ++word, a += sizeof(Word), b += kPanelWidth) {
      fetcher.pass(1);
      Quad right[kVectors];
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v)
        right[v] = vld1q_u32(b + 4 * v) ^ (kType == DType::i8 ? 0x80808080U : 0);
#pragma GCC unroll 6
      for (Index r = 0; r < kRows; ++r) {
        const Word left = word_at(a + r * a_stride);
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v) Instruction::add(&sums[r][v * kParts], left, right[v]);
      }
    }
#pragma GCC unroll 24
    for (Index i = 0; i < kRows * kVectors; ++i) {
      const Quad* parts = &sums[i / kVectors][i % kVectors * kParts];
      store<kType>(kParts == 1 ? parts[0] : vpaddq_u32(parts[0], parts[kParts - 1]),
                   strip.c + i / kVectors * strip.c_stride + col + i % kVectors * 4, strip.accumulate);
    }
  }
}

// These add to a 2 x 2 block of sums the products of two rows and two columns, each two words deep.

struct Usmmla {
  static constexpr DType kOperand = DType::i8;

  TAMIS_NEON_INLINED static void add(Quad& sums, Quad rows, Quad columns) {
    asm volatile("usmmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(rows), "w"(columns));
  }
};

struct Bfmmla {
  static constexpr DType kOperand = DType::bf16;

  TAMIS_NEON_INLINED static void add(Quad& sums, Quad rows, Quad columns) {
    asm volatile("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(rows), "w"(columns));
  }
};

// The strip's rows as those instructions take them: for each two words of depth, those of one row after
// another. What lies beyond the rows or the depth is zero.
template <Index kRows>
TAMIS_NEON_INLINED void interleave(const Strip& strip, Index bytes, std::uint64_t* target) {
  constexpr Index kEven = round_up(kRows, 2);
  Index byte = 0;
  for (; byte + 8 <= bytes; byte += 8, target += kEven) {
    target[kEven - 1] = 0;
#pragma GCC unroll 6
    for (Index r = 0; r < kRows; ++r) std::memcpy(target + r, strip.a + r * strip.a_stride + byte, 8);
  }
  if (byte == bytes) return;
  std::memset(target, 0, kEven * 8);
  for (Index r = 0; r < kRows; ++r)
    std::memcpy(target + r, strip.a + r * strip.a_stride + byte, bytes - byte);
}

// After an odd number of words, this reads one row of the panel's padding.
template <class Instruction, Index kRows>
TAMIS_NEON_INLINED void multiply_by_blocks(const Strip& strip) {
  constexpr DType kType = Instruction::kOperand;
  constexpr Index kPairs = ceil_div(kRows, 2);
  const Index bytes = strip.depth * static_cast<Index>(size_of(kType));
  alignas(64) std::array<std::uint64_t, kPairs * kDepthBlock> left;
  interleave<kRows>(strip, bytes, left.data());
  Fetcher fetcher(strip, kWidestVector);
  for (Index col = 0; col < strip.cols; col += kWidestVector) {
    strip.upcoming.fetch_outputs(col);
    Quad sums[kPairs][8];
#pragma GCC unroll 24
    for (Index i = 0; i < kPairs * 8; ++i) sums[i / 8][i % 8] = vdupq_n_u32(0);
    const std::uint64_t* a = left.data();
    const Word* b = strip.b + col;
    for (Index byte = 0; byte < bytes; byte += 8, a += 2 * kPairs, b += 2 * kPanelWidth) {
      fetcher.pass(2);
      Quad rows[kPairs];
#pragma GCC unroll 3
      for (Index p = 0; p < kPairs; ++p) rows[p] = vreinterpretq_u32_u64(vld1q_u64(a + 2 * p));
#pragma GCC unroll 4
      for (Index v = 0; v < 4; ++v) {
        const Quad first = vld1q_u32(b + 4 * v);
        const Quad second = vld1q_u32(b + kPanelWidth + 4 * v);
#pragma GCC unroll 3
        for (Index p = 0; p < kPairs; ++p) {
          Instruction::add(sums[p][2 * v], rows[p], vzip1q_u32(first, second));
          Instruction::add(sums[p][2 * v + 1], rows[p], vzip2q_u32(first, second));
        }
      }
    }
#pragma GCC unroll 24
    for (Index i = 0; i < kRows * 4; ++i) {
      const uint64x2_t one = vreinterpretq_u64_u32(sums[i / 8][i % 4 * 2]);
      const uint64x2_t other = vreinterpretq_u64_u32(sums[i / 8][i % 4 * 2 + 1]);
      store<kType>(vreinterpretq_u32_u64(i / 4 % 2 == 0 ? vzip1q_u64(one, other) : vzip2q_u64(one, other)),
                   strip.c + i / 4 * strip.c_stride + col + i % 4 * 4, strip.accumulate);
    }
  }
}

template <class Instruction, Index kRows = kStripRows>
TAMIS_NEON_INLINED void multiply(const Strip& strip) {
  if constexpr (kRows > 1) {
    if (strip.rows < kRows) return multiply<Instruction, kRows - 1>(strip);
  }
  if constexpr (requires { Instruction::kParts; }) {
    multiply_by_words<Instruction, kRows>(strip);
  } else {
    multiply_by_blocks<Instruction, kRows>(strip);
  }
}

}  // namespace

void multiply_f32(const Strip& strip) { multiply<Fmla>(strip); }
void multiply_int8(const Strip& strip) { multiply<WidenedBytes>(strip); }
void multiply_int16(const Strip& strip) { multiply<WidenedHalves>(strip); }
TAMIS_NEON_WITH("dotprod") void multiply_by_udot(const Strip& strip) { multiply<Udot>(strip); }
TAMIS_NEON_WITH("i8mm") void multiply_by_usmmla(const Strip& strip) { multiply<Usmmla>(strip); }
TAMIS_NEON_WITH("bf16") void multiply_by_bfmmla(const Strip& strip) { multiply<Bfmmla>(strip); }

}  // namespace tamis::cpu::neon
#endif

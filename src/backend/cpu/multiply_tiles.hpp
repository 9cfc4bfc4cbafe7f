// An int8 matmul on AMX's tiles. `Tiles` gives the six instructions, so that a test can stand in for them.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "backend/cpu/multiply_avx512.hpp"
#include "backend/cpu/panels.hpp"

namespace tamis::cpu {

// What ldtilecfg reads. All else must be zero, or it faults.
struct alignas(64) TileConfig {
  std::uint8_t palette = 1;  // eight tiles of at most 16 rows of 64 bytes
  std::uint8_t start_row = 0;
  std::array<std::uint8_t, 14> reserved{};
  std::array<std::uint16_t, 16> row_bytes{};
  std::array<std::uint8_t, 16> rows{};
};
static_assert(sizeof(TileConfig) == 64);

// Tiles 0 to 3 hold 2 x 2 blocks of sums, 4 and 5 rows of `a`, and 6 and 7 columns of a panel, whose layout
// is the one that tiles want.
template <class Tiles>
class TileMatmul {
 public:
  // A TileKernel. The configuration belongs to the thread, where oneDNN loads its own, so no call relies on
  // that of the last.
  static void multiply(const Kernels& kernels, const Matrix& a, const Panels& b, const Matrix& c,
                       bool accumulate, const Epilogue* epilogue) {
    const TileMatmul matmul(a, b, c);
    const Index words = b.depth_words();
    const Index block = b.block_words();
    for (Index col = 0; col < b.cols; col += kWidestTile) {
      const Index cols = std::min(kWidestTile, b.cols - col);
      for (Index row = 0; row < a.rows; row += 2 * kSide) {
        for (Index word = 0; word < words; word += block)
          matmul.multiply_rows(row, col, cols, word, std::min(block, words - word), accumulate || word > 0);
        const Index rows = std::min(2 * kSide, a.rows - row);
        if (epilogue != nullptr)
          kernels.finish(c.block(row, rows, col, cols), epilogue->block(row, rows, col, cols));
      }
    }
  }

  TileMatmul(const TileMatmul&) = delete;
  TileMatmul& operator=(const TileMatmul&) = delete;

 private:
  static constexpr Index kSide = 16;  // in rows or words
  static constexpr Index kRowBytes = kSide * sizeof(Word);
  static_assert(kSide == Panels::kDepthStep && kSide == kWidestVector && kPanelWidth % (2 * kSide) == 0);

  struct alignas(64) Square {
    std::byte rows[kSide][kRowBytes];
  };

  // Where the two tiles of `a` are loaded from. The second is optional.
  struct Left {
    const std::byte* upper;
    const std::byte* lower;
    Index stride;
  };

  TileMatmul(const Matrix& a, const Panels& b, const Matrix& c)
      : a_(a), b_(b), c_(c), height_(std::min(kSide, a.rows)) {
    TileConfig config;
    for (int tile = 0; tile < 8; ++tile) {
      config.row_bytes[tile] = kRowBytes;
      config.rows[tile] = static_cast<std::uint8_t>(tile < 6 ? height_ : kSide);
    }
    Tiles::configure(config);
  }
  // Released tiles need not be saved when the thread is switched.
  ~TileMatmul() { Tiles::release(); }

  // A tile that would pass the last row starts earlier, and repeats some rows.
  Index top_of(Index row) const { return std::min(row, a_.rows - height_); }

  // Two tiles of rows, over one block of depth.
  void multiply_rows(Index row, Index first_col, Index cols, Index first_word, Index words,
                     bool accumulate) const {
    const bool tall = row + kSide < a_.rows;
    const Index stride = a_.stride_bytes();
    const std::byte* upper = a_.at(top_of(row)) + first_word * sizeof(Word);
    const std::byte* lower = a_.at(top_of(row + kSide)) + first_word * sizeof(Word);
    // Both sides may hold leftovers beyond the depth, so a ragged end of `a` is copied among zeros.
    const Index whole = words / kSide * kSide;
    std::array<Square, 2> ends;
    if (whole < words) ends = {};
    for (Index r = 0; r < height_ && whole < words; ++r) {
      const Index offset = r * stride + whole * sizeof(Word);
      std::memcpy(ends[0].rows[r], upper + offset, (words - whole) * sizeof(Word));
      std::memcpy(ends[1].rows[r], lower + offset, (words - whole) * sizeof(Word));
    }

    for (Index col = first_col; col < first_col + cols; col += 2 * kSide) {
      const bool wide = col + kSide < first_col + cols;
      const Word* right = b_.col_range(col, 0).data + col % kPanelWidth + first_word * kPanelWidth;
      // The first rows to meet these weights fetch the same part of the next panel.
      const bool fetching = row == 0 && col + kPanelWidth < b_.cols;
      Tiles::template zero<0>();
      Tiles::template zero<1>();
      Tiles::template zero<2>();
      Tiles::template zero<3>();
      for (Index word = 0; word < whole; word += kSide, right += kSide * kPanelWidth) {
        if (fetching) fetch(right + b_.panel_words());
        add({upper + word * sizeof(Word), tall ? lower + word * sizeof(Word) : nullptr, stride}, right, wide);
      }
      if (whole < words) add({ends[0].rows[0], tall ? ends[1].rows[0] : nullptr, kRowBytes}, right, wide);
      store<0>(row, col, accumulate);
      if (wide) store<1>(row, col + kSide, accumulate);
      if (tall) store<2>(row + kSide, col, accumulate);
      if (tall && wide) store<3>(row + kSide, col + kSide, accumulate);
    }
  }

  static void fetch(const Word* right) {
    for (Index line = 0; line < 2 * kSide; ++line)
      Upcoming::fetch(reinterpret_cast<const std::byte*>(right + line / 2 * kPanelWidth + line % 2 * kSide));
  }

  static void add(const Left& left, const Word* right, bool wide) {
    Tiles::template load<4>(left.upper, left.stride);
    Tiles::template load<6>(right, kPanelRowBytes);
    Tiles::template multiply_add<0, 4, 6>();
    if (wide) {
      Tiles::template load<7>(right + kSide, kPanelRowBytes);
      Tiles::template multiply_add<1, 4, 7>();
    }
    if (left.lower == nullptr) return;
    Tiles::template load<5>(left.lower, left.stride);
    Tiles::template multiply_add<2, 5, 6>();
    if (wide) Tiles::template multiply_add<3, 5, 7>();
  }

  template <int kTile>
  TAMIS_AVX512 void store(Index row, Index col, bool accumulate) const {
    Square sums;
    Tiles::template store<kTile>(&sums, kRowBytes);
    const Index top = top_of(row);
    const Index stride = c_.stride;
    float* c = c_.floats(row) + col;
    for (Index r = row - top; r < height_; ++r, c += stride) {
      avx512::Words words;
      std::memcpy(&words, sums.rows[r], sizeof words);
      avx512::store(__builtin_convertvector(words, avx512::Floats), c, accumulate);
    }
  }

  const Matrix a_;
  const Panels b_;
  const Matrix c_;
  const Index height_;  // of the tiles of `a` and of sums
};

}  // namespace tamis::cpu

// 16 rows of one head, spread over a warp's registers in the layout that the tensor cores multiply.
//
// Lane l holds rows l / 4 and l / 4 + 8. The tensor cores take it to have columns l % 4 * 2 and the next of
// each block of 8. But a dot product may take its terms in any order, so of each 32 columns the lane really
// holds 8 neighbours, which it reads in one access. Sums come out in the same order, and need no shared
// memory either.
#pragma once

#include "backend/cuda/kernels/access.hpp"

namespace tamis::cuda {

TAMIS_DEVICE int fragment_row(int half) { return lane() / 4 + 8 * half; }
TAMIS_DEVICE int fragment_col(int head_size, int part) {
  return static_cast<int>(blockIdx.y) * head_size + 32 * part + lane() % 4 * 8;
}

// A lane's share of 16 x 16 values: at[block][2 * half + i] is in row fragment_row(half), column col(block,
// i).
struct Square {
  float at[2][4];

  static TAMIS_DEVICE int col(int block, int i) { return 8 * block + lane() % 4 * 2 + i; }

  // Calls body(value's block, value's place in it, its half, its column).
  template <class Body>
  static TAMIS_DEVICE void for_each(const Body& body) {
    TAMIS_FOR(block, 2) { TAMIS_FOR(place, 4) body(block, place, place / 2, col(block, place % 2)); }
  }
};

template <int kSize>
struct Rows {
  std::uint32_t pairs[2][kSize / 8];

  // Rows from `end` on are zeros.
  TAMIS_DEVICE Rows(const View& view, int first, int end) {
    TAMIS_FOR(half, 2) {
      const int row = first + fragment_row(half);
      TAMIS_FOR(part, kSize / 32) {
        Words<4> words{};
        if (row < end) words = cell<std::uint16_t, Words<4>>(view, row, fragment_col(kSize, part));
        TAMIS_FOR(i, 4) pairs[half][4 * part + i] = words.at[i];
      }
    }
  }

  // Of each of these rows with each of `other`.
  TAMIS_DEVICE Square dots(const Rows& other) const {
    Square result{};
    TAMIS_FOR(step, kSize / 16) {
      const int j = 2 * step;
      const std::uint32_t a[4] = {pairs[0][j], pairs[1][j], pairs[0][j + 1], pairs[1][j + 1]};
      TAMIS_FOR(block, 2) {
        const std::uint32_t b[2] = {other.pairs[block][j], other.pairs[block][j + 1]};
        multiply_fragments(result.at[block], a, b);
      }
    }
    return result;
  }
};

template <int kSize>
struct RowSums {
  float at[kSize / 8][4] = {};

  // += weights * rows, with the weights rounded to bf16.
  TAMIS_DEVICE void add(const Square& weights, const Rows<kSize>& rows) {
    const std::uint32_t a[4] = {
        pack(weights.at[0][0], weights.at[0][1]), pack(weights.at[0][2], weights.at[0][3]),
        pack(weights.at[1][0], weights.at[1][1]), pack(weights.at[1][2], weights.at[1][3])};
    TAMIS_FOR(j, kSize / 8) {
      const std::uint32_t b[2] = {transpose_fragment(rows.pairs[0][j]), transpose_fragment(rows.pairs[1][j])};
      multiply_fragments(at[j], a, b);
    }
  }

  TAMIS_DEVICE void scale(int half, float factor) {
    TAMIS_FOR(j, kSize / 8) { TAMIS_FOR(i, 2) at[j][2 * half + i] *= factor; }
  }

  TAMIS_DEVICE void write(const View& view, int first, int end) const {
    TAMIS_FOR(half, 2) {
      const int row = first + fragment_row(half);
      TAMIS_FOR(part, kSize / 32) {
        Words<4> words;
        TAMIS_FOR(i, 4) words.at[i] = pack(at[4 * part + i][2 * half], at[4 * part + i][2 * half + 1]);
        if (row < end) cell<std::uint16_t, Words<4>>(view, row, fragment_col(kSize, part)) = words;
      }
    }
  }
};

}  // namespace tamis::cuda

// AMX's instructions in software, linked in place of multiply_amx.cpp so that the tile kernel runs on any
// processor. Where the real ones would fault, these end the program.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define TAMIS_AVX512
#include "backend/cpu/multiply_tiles.hpp"

namespace tamis::cpu {
namespace {

void fault_unless(bool allowed, const char* rule) {
  if (allowed) return;
  std::fprintf(stderr, "a tile instruction would fault: %s\n", rule);
  std::abort();
}

struct Tile {
  int rows = 0;
  int row_bytes = 0;
  std::uint8_t bytes[16][64] = {};
};

// Each thread has its own, and starts with none configured.
thread_local std::array<Tile, 8> tile_registers;

Tile& configured(int number) {
  Tile& tile = tile_registers.at(number);
  fault_unless(tile.rows > 0, "the tile must be configured on this thread");
  fault_unless(tile.row_bytes % 4 == 0, "a row must be whole words");
  return tile;
}

void add_products(Tile& sums, const Tile& left, const Tile& right) {
  fault_unless(sums.rows == left.rows, "the sums must have the left side's rows");
  fault_unless(sums.row_bytes == right.row_bytes, "the sums must have the right side's columns");
  fault_unless(left.row_bytes == 4 * right.rows, "both sides must have one depth");
  // A sum of 64 such products is exact in f32, which every processor multiplies in vectors.
  using Floats = float __attribute__((vector_size(16)));
  using Ints = std::int32_t __attribute__((vector_size(16)));
  using Words = Word __attribute__((vector_size(16)));
  for (int byte = 0; byte < sums.row_bytes; byte += sizeof(Words)) {
    Floats weights[64];
    for (int depth = 0; depth < left.row_bytes; ++depth) {
      Words words;
      std::memcpy(&words, &right.bytes[depth / 4][byte], sizeof words);
      weights[depth] = __builtin_convertvector((Ints)(words << (24 - depth % 4 * 8)) >> 24, Floats);
    }
    for (int row = 0; row < sums.rows; ++row) {
      Floats sum{};
      for (int depth = 0; depth < left.row_bytes; ++depth)
        sum += static_cast<float>(left.bytes[row][depth]) * weights[depth];
      Words words;
      std::memcpy(&words, &sums.bytes[row][byte], sizeof words);
      words += (Words) __builtin_convertvector(sum, Ints);
      std::memcpy(&sums.bytes[row][byte], &words, sizeof words);
    }
  }
}

struct TilesStandIn {
  // By the offsets in Intel's manual, which checks TileConfig's fields too.
  static void configure(const TileConfig& config) {
    std::array<std::uint8_t, 64> bytes{};
    std::memcpy(bytes.data(), &config, bytes.size());
    fault_unless(bytes[0] == 1, "the palette must be 1");
    for (int i = 1; i < 64; ++i) {
      const bool is_shape = (i >= 16 && i < 32) || (i >= 48 && i < 56);
      fault_unless(is_shape || bytes[i] == 0, "the start row and the reserved bytes must be zero");
    }
    for (int i = 0; i < 8; ++i) {
      const Tile& tile = tile_registers[i] = {bytes[48 + i], bytes[16 + 2 * i] + 256 * bytes[17 + 2 * i]};
      fault_unless(tile.rows <= 16 && tile.row_bytes <= 64, "a tile has at most 16 rows of 64 bytes");
      fault_unless((tile.rows == 0) == (tile.row_bytes == 0), "an unused tile has neither rows nor bytes");
    }
  }

  static void release() { tile_registers = {}; }

  template <int kTile>
  static void zero() {
    std::memset(configured(kTile).bytes, 0, sizeof(Tile::bytes));
  }

  template <int kTile>
  static void load(const void* source, Index stride) {
    Tile& tile = configured(kTile);
    for (int row = 0; row < tile.rows; ++row)
      std::memcpy(tile.bytes[row], static_cast<const std::byte*>(source) + row * stride, tile.row_bytes);
  }

  template <int kTile>
  static void store(void* target, Index stride) {
    const Tile& tile = configured(kTile);
    for (int row = 0; row < tile.rows; ++row)
      std::memcpy(static_cast<std::byte*>(target) + row * stride, tile.bytes[row], tile.row_bytes);
  }

  template <int kSums, int kLeft, int kRight>
  static void multiply_add() {
    static_assert(kSums != kLeft && kSums != kRight && kLeft != kRight);
    add_products(configured(kSums), configured(kLeft), configured(kRight));
  }
};

}  // namespace

TileKernel int8_tile_kernel(const Processor& /*processor*/) { return TileMatmul<TilesStandIn>::multiply; }

}  // namespace tamis::cpu

// Launch geometry and the mapping to cuBLASLt, against CUDA's limits and values worked out by hand.
#include "backend/cuda/geometry.hpp"

#include <gmock/gmock.h>

#include <set>

#include "tamis/error.hpp"

namespace tamis::cuda {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

// Never read.
Matrix matrix_at(std::size_t offset, DType dtype, Index rows, Index cols, Index stride) {
  alignas(256) static std::array<std::byte, 8192> memory;
  return {&memory.at(offset), dtype, rows, cols, stride};
}

TEST(Geometry, AViewIsWideOnlyIfEveryQuadIsWholeAndAligned) {
  EXPECT_TRUE(view(matrix_at(16, DType::f32, 2, 8, 12)).wide);
  EXPECT_TRUE(view(matrix_at(8, DType::bf16, 2, 8, 12)).wide);
  EXPECT_FALSE(view(matrix_at(8, DType::f32, 2, 8, 12)).wide);
  EXPECT_FALSE(view(matrix_at(0, DType::f32, 2, 8, 10)).wide);
  EXPECT_FALSE(view(matrix_at(0, DType::f32, 2, 6, 8)).wide);
  EXPECT_FALSE(view(matrix_at(0, DType::f16, 2, 8, 8)).wide);
}

// The CUDA C++ Programming Guide gives 2^31 - 1 blocks in x, and 65535 in y and z.
TEST(Geometry, GridsStayWithinCudasLimits) {
  EXPECT_THAT(thread_per_quad(matrix_at(0, DType::f32, 4096, 3072, 3072)), FieldsAre(12288, 1, 1));
  EXPECT_THAT(thread_per_quad(matrix_at(0, DType::f32, 129, 5, 5)), FieldsAre(2, 1, 1));
  EXPECT_THAT(warp_per_row(1'000'001), FieldsAre(250'001, 1, 1));
  const AttentionArguments heads{.tile_count = 70'001, .heads = 12, .head_size = 129};
  EXPECT_THAT(plain_attention_grid(heads), FieldsAre(70'001, 12, 2));
  EXPECT_THAT(tensor_attention_grid(heads), FieldsAre(17'501, 12, 1));
  EXPECT_THAT(grid(1, 65535, 65535), FieldsAre(1, 65535, 65535));
  EXPECT_THROW(grid(1, 65536), Error);
  EXPECT_THROW(grid(Index{1} << 31U), Error);
  EXPECT_THROW(thread_per_quad(matrix_at(0, DType::f32, 1 << 22, 3072, 3072)), Error);
}

TEST(Geometry, SlicesCoverTheRowsAndTheirSumsMakeOneSlice) {
  for (const Index rows : {1, 64, 65, 4096, 4097, 1'000'003}) {
    const auto [count, each] = slices_of(rows);
    EXPECT_TRUE(Index{count - 1} * each < rows && rows <= Index{count} * each) << rows;
    EXPECT_EQ(slices_of(count).count, 1) << rows;
  }
}

TEST(Geometry, TilesCoverEachRowOnceAndTheirNumberFollowsFromTheShape) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    std::set<std::int32_t> cuts = {0, 100};
    for (std::uint64_t draw = 0; cuts.size() < 6; ++draw)
      cuts.insert(static_cast<std::int32_t>(RandomKey(seed).fork(draw).below(100)));
    const std::vector<std::int32_t> offsets(cuts.begin(), cuts.end());
    const std::vector<Tile> tiles = tiles_of({offsets}, {offsets});
    ASSERT_EQ(tiles.size(), 10);
    std::vector<int> covered(100);
    for (const Tile& tile : tiles) {
      for (int row = tile.first; row < std::min(tile.end, tile.first + Tile::kRows); ++row) ++covered[row];
      ASSERT_TRUE(tile.end == 0 || *cuts.upper_bound(tile.first) == tile.other_end);
    }
    ASSERT_THAT(covered, testing::Each(1));
  }
}

TEST(Geometry, PlacementsAreRunsOfOneTargetInTheRowsOrder) {
  const std::array<std::int32_t, 6> ids = {3, -1, 1, 3, 0, 3};
  EXPECT_THAT(placements_of(ids, /*fixed_row=*/1),
              ElementsAre(FieldsAre(1, -1, 0), FieldsAre(4, 0, 1), FieldsAre(2, 1, 0), FieldsAre(0, 3, 3),
                          FieldsAre(3, 3, 0), FieldsAre(5, 3, 0)));
}

// 5 tokens, 16 inputs and 24 outputs. cuBLASLt is column-major, and computes D (m x n) = op(A) (m x k) op(B).
TEST(Geometry, ALayersThreeMatmulsInCublasLtsTerms) {
  const Matrix input = matrix_at(0, DType::bf16, 5, 16, 48);
  const Matrix weight = matrix_at(512, DType::bf16, 24, 16, 16);
  const Matrix output = matrix_at(2050, DType::bf16, 5, 24, 24);
  const Matrix weight_gradient = matrix_at(4096, DType::f32, 24, 16, 64);
  const auto inputs = FieldsAre(16, 5, 48, DType::bf16, 32);
  const auto weights = FieldsAre(16, 24, 16, DType::bf16, 32);
  const auto outputs = FieldsAre(24, 5, 24, DType::bf16, 2);

  const Matmul forward =
      matmul_of({input}, {weight, true}, output, matrix_at(64, DType::bf16, 1, 24, 24), false);
  EXPECT_THAT(forward.shape, FieldsAre(weights, inputs, outputs, 1, 0, 64));
  EXPECT_TRUE(forward.a == weight.data && forward.b == input.data && forward.d == output.data);
  EXPECT_THAT(matmul_of({output}, {weight}, input, {}, false).shape,
              FieldsAre(weights, outputs, inputs, 0, 0, 0));
  EXPECT_THAT(matmul_of({output, true}, {input}, weight_gradient, {}, true).shape,
              FieldsAre(inputs, outputs, FieldsAre(16, 24, 64, DType::f32, 256), 0, 1, 0));
}

}  // namespace
}  // namespace tamis::cuda

// Element types, the arena and packed batches.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <set>

#include "tensor/arena.hpp"
#include "tensor/packed_batch.hpp"

namespace tamis::test {
namespace {

// The expected bits are torch's.
TEST(Bf16, RoundsToNearestWithTiesToEven) {
  const std::array<std::pair<std::uint32_t, std::uint16_t>, 7> cases = {{{0x3F808000, 0x3F80},
                                                                         {0x3F818000, 0x3F82},
                                                                         {0x3F808001, 0x3F81},
                                                                         {0xBF807FFF, 0xBF80},
                                                                         {0x7F7FFFFF, 0x7F80},
                                                                         {0x00018000, 0x0002},
                                                                         {0x7F800001, 0x7FC0}}};
  for (const auto& [bits, expected] : cases)
    EXPECT_EQ(to_bf16(std::bit_cast<float>(bits)).bits, expected) << bits;
}

TEST(Half, WidensExactly) {
  const std::array<std::uint16_t, 5> halves = {0x3C00, 0xC500, 0x0001, 0x7BFF, 0xFC00};
  std::array<float, 5> floats{};
  to_floats(std::as_bytes(std::span(halves)).data(), DType::f16, halves.size(), floats.data());
  EXPECT_THAT(floats, testing::ElementsAre(1, -5, 0x1p-24F, 65504, -INFINITY));
}

TEST(Arena, UsesMemoryAgainOnlyWhenItsLastOwnerIsGone) {
  Arena arena;
  Buffer first = arena.allocate(DType::f32, 10, 10);
  const std::byte* address = first.data;
  Buffer copy = first;
  first = {};
  EXPECT_NE(arena.allocate(DType::f32, 10, 10).data, address);
  copy = {};
  EXPECT_EQ(arena.allocate(DType::bf16, 10, 10).data, address);
}

TEST(Arena, NeverOverlapsLiveBuffers) {
  Arena arena;
  std::array<Buffer, 16> live;
  for (std::uint64_t turn = 0; turn < 2000; ++turn) {
    const RandomKey key = RandomKey(1).fork(turn);
    Buffer fresh = arena.allocate(DType::f32, 1, static_cast<Index>(key.fork(0).below(400'000)) + 1);
    for (const Buffer& other : live)
      ASSERT_TRUE(!other || other.at(1) <= fresh.data || fresh.at(1) <= other.data);
    live.at(key.below(live.size())) = std::move(fresh);
  }
  EXPECT_LE(arena.reserved_bytes(), 64U << 20U);
}

TEST(PackedBatch, ATokensKeyDoesNotDependOnItsPlaceInTheBatch) {
  const std::array<std::int32_t, 3> ids = {5, 6, 7};
  const std::array<std::uint8_t, 3> types = {0, 0, 1};
  PackedBatch batch;
  batch.add(ids, types, RandomKey(1));
  const std::uint32_t alone = batch.tokens().keys[2];
  batch.clear();
  batch.add(std::span(ids).first(2), std::span(types).first(2), RandomKey(2));
  batch.add(ids, types, RandomKey(1));
  EXPECT_THAT(batch.tokens().offsets, testing::ElementsAre(0, 2, 5));
  EXPECT_THAT(batch.first_rows(), testing::ElementsAre(0, 2));
  EXPECT_EQ(batch.tokens().keys[4], alone);
  EXPECT_EQ(batch.firsts().keys[1], batch.tokens().keys[2]);
}

TEST(PackedBatch, RoundingOutGivesFewShapesWithLittleWaste) {
  std::set<std::pair<Index, Index>> shapes;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    // Some models take only a few tokens.
    const Index longest = seed % 3 == 0 ? 2 + static_cast<Index>(seed % 7) : 128;
    PackedBatch batch;
    for (std::uint64_t row = 0; row < 32; ++row) {
      const std::vector<std::int32_t> ids(1 + RandomKey(seed).fork(row).below(longest), 7);
      batch.add(ids, std::vector<std::uint8_t>(ids.size()), RandomKey());
    }
    const Index real = batch.tokens().rows();
    batch.round_out(longest);
    const Sequences all = batch.tokens();
    ASSERT_EQ(all.offsets[32], real);
    ASSERT_LE(all.rows(), real + real / 8 + 128);
    ASSERT_THAT(batch.ids(), testing::Each(7));
    for (Index row = 32; row < all.count(); ++row)
      ASSERT_TRUE(all.length(row) >= 1 && all.length(row) <= longest);
    if (longest == 128) shapes.emplace(all.count(), all.rows());
  }
  EXPECT_LE(shapes.size(), 12);
}

}  // namespace
}  // namespace tamis::test

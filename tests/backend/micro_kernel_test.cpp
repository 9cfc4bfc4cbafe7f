// Each integer kernel that this processor can run gives the bits of the plain loop, which is the same on all.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "backend/cpu/workers.hpp"
#include "backend/subjects.hpp"

namespace tamis::test {
namespace {

using cpu::Isa;
using cpu::MicroKernel;
using cpu::Processor;

// This one, and the older ones whose instructions it has.
std::vector<Processor> processors_within_this() {
  const Processor own = cpu::detect_processor();
  return {
      own, {.isa = own.isa, .vnni = own.vnni, .dotprod = own.dotprod}, {.isa = std::min(own.isa, Isa::avx2)}};
}

// Random bytes fill the padding too, except for the end of the panels' last word, as in a real matmul. With
// `large`, bytes are near their extremes, and sums are beyond what f32 holds exactly.
std::vector<float> sums_by(const MicroKernel& kernel, DType type, Index rows, Index depth, Index cols,
                           bool large) {
  std::mt19937 random(rows + depth);
  Arena arena;
  cpu::Scratch left(arena);
  cpu::Scratch right(arena);
  const Matrix a = left.matrix(type, rows, depth);
  std::generate_n(reinterpret_cast<cpu::Word*>(a.data), rows * a.stride_bytes() / 4,
                  [&] { return random() | (large ? 0xF0F0F0F0U : 0); });
  cpu::Panels b{nullptr, type, depth, cols};
  b.data = right.words(b.words());
  for (Index i = 0; i < b.words(); ++i) {
    const auto bytes = static_cast<cpu::Word>(random());
    b.data[i] = large ? (bytes & 0x0F0F0F0FU) | (i % 2 == 0 ? 0x70707070U : 0x80808080U) : bytes;
    const Index used_bits = depth * a.element_bytes() % 4 * 8;
    if (used_bits != 0 && i % b.panel_words() / cpu::kPanelWidth == b.depth_words() - 1)
      b.data[i] &= (1U << used_bits) - 1;
  }
  // A row and a vector that must stay as they are.
  const Index stride = round_up(cols, cpu::kWidestVector) + cpu::kWidestVector;
  std::vector<float> sums((rows + 1) * stride, 3);
  multiply_panels(cpu::select_kernels(Isa::portable), kernel, a, b,
                  Matrix::over(sums.data(), DType::f32, rows, stride).col_range(0, cols),
                  /*accumulate=*/rows % 2 == 0);
  return sums;
}

void expect_the_plain_loops_bits(cpu::Arithmetic (*arithmetic_of)(const Processor&)) {
  const cpu::Arithmetic plain = arithmetic_of({.isa = Isa::portable});
  const MicroKernel loop{plain.kernel.multiply};
  std::vector<MicroKernel> kernels;
  for (const Processor& processor : processors_within_this())
    kernels.push_back(arithmetic_of(processor).kernel);
  const auto expect = [&](Index rows, Index depth, Index cols, bool large) {
    const std::vector expected = sums_by(loop, plain.operand, rows, depth, cols, large);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      EXPECT_TRUE(sums_by(kernels[i], plain.operand, rows, depth, cols, large) == expected)
          << rows << " x " << depth << " x " << cols << ", processor " << i;
    }
  };
  for (Index rows = 1; rows <= 50; ++rows) expect(rows, 3 * rows - 2, 1 + rows * 13 % 70, false);
  expect(97, 128, 200, false);
  expect(5, 3333, 17, true);
  expect(18, 3333, 17, true);
}

TEST(MicroKernels, Int8GivesThePlainLoopsBits) { expect_the_plain_loops_bits(cpu::int8_arithmetic); }
TEST(MicroKernels, Int16GivesThePlainLoopsBits) { expect_the_plain_loops_bits(cpu::int16_arithmetic); }

class Tiles : public testing::Test {
 protected:
  void SetUp() override {
    if (cpu::int8_tile_kernel(cpu::detect_processor()) == nullptr)
      GTEST_SKIP() << "this processor has no AMX";
  }

  ThreadPool pool{2};
};

// Otherwise the other tests would pass on the kernel that they fall back to.
TEST_F(Tiles, PassTheirTrialAndServeFastMatmulsBesideOneDnn) {
  const auto backend = make_cpu_backend(pool, {.matmuls = MatmulSource::onednn});
  EXPECT_THAT(backend->description(), testing::EndsWith("products by oneDNN, int8 by AMX tiles"));
  EXPECT_NE(&backend->fast_matmuls(), &backend->encoder_matmuls());
  EXPECT_TRUE(backend->traits().int8_fast_matmuls);
}

TEST_F(Tiles, AreDroppedIfOneSumIsWrong) {
  const cpu::TileKernel faulty = [](const cpu::Kernels& kernels, const Matrix& a, const cpu::Panels& b,
                                    const Matrix& c, bool accumulate, const cpu::Epilogue* epilogue) {
    cpu::int8_tile_kernel(cpu::detect_processor())(kernels, a, b, c, accumulate, epilogue);
    if (c.rows > 32) c.floats(c.rows - 1)[c.cols - 1] += 1;
  };
  const MicroKernel strips = cpu::int8_micro_kernel(cpu::detect_processor());
  const MicroKernel chosen = with_tiles(cpu::select_kernels(Isa::portable), strips, faulty);
  EXPECT_EQ(chosen.tiles, nullptr);
  EXPECT_EQ(chosen.multiply, strips.multiply);
}

}  // namespace
}  // namespace tamis::test

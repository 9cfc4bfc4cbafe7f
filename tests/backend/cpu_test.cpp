// What the CPU back end promises beyond agreeing with the reference.
#include <gmock/gmock.h>

#include <numeric>

#include "backend/operands.hpp"
#include "backend/subjects.hpp"
#include "support/scratch.hpp"

namespace tamis::test {
namespace {

TEST(Cpu, VectorRoundingToBf16IsTheScalarOneBitForBit) {
  std::vector<std::uint32_t> bits;
  for (std::uint32_t upper = 0; upper <= 0xFFFF; ++upper) {
    for (const std::uint32_t lower : {0x7FFFU, 0x8000U, 0x8001U}) bits.push_back(upper << 16U | lower);
  }
  ThreadPool pool(1);
  for (const auto& backend : cpu_backends(pool, DType::f32)) {
    std::vector<Bf16> rounded(bits.size());
    backend->blend({.input = Matrix::over(bits.data(), DType::f32, 1, std::ssize(bits)),
                    .output = Matrix::over(rounded.data(), DType::bf16, 1, std::ssize(bits))});
    for (std::size_t i = 0; i < bits.size(); ++i) {
      ASSERT_EQ(rounded[i].bits, to_bf16(std::bit_cast<float>(bits[i])).bits)
          << bits[i] << backend->description();
    }
  }
}

TEST(Cpu, WeightsAreRoundedNotTruncatedWhenPacked) {
  if (!cpu_has_bf16()) GTEST_SKIP() << "this processor has no bf16";
  ThreadPool pool(1);
  const auto backend = make_cpu_backend(pool, {Precision::bf16});
  Arena arena;
  const Buffer weight = arena.zeros(32, 32);
  std::fill_n(weight.floats(), weight.size(), 1.007F);
  const std::vector<Bf16> ones(32, to_bf16(1));
  const Matrix operand = Matrix::over(ones.data(), DType::bf16, 1, 32);
  const Buffer result = arena.zeros(2, 32);
  backend->linear(
      {.input = operand, .weight = weight, .bias = arena.zeros(1, 32), .output = result.row_range(0, 1)});
  backend->input_gradient(
      {.output_gradient = operand, .weight = weight, .input_gradient = result.row_range(1, 1)});
  EXPECT_THAT(std::vector(result.floats(), result.floats(2)), testing::Each(32 * 1.0078125F));
}

TEST(Cpu, ActivationsHoldFarFromZeroAndPassNanOn) {
  ThreadPool pool(1);
  const std::vector<float> inputs = {-1e20F, -40, 40, 1e9F, NAN};
  const float one = 1;
  const float zero = 0;
  for (const auto& backend : cpu_backends(pool, DType::f32)) {
    for (const auto activation : {op::Activation::gelu, op::Activation::gelu_tanh, op::Activation::relu}) {
      std::vector<float> outputs(inputs.size());
      backend->linear({Matrix::over(inputs.data(), DType::f32, 5, 1),
                       Matrix::over(&one, DType::f32, 1, 1),
                       {},
                       Matrix::over(&zero, DType::f32, 1, 1),
                       activation,
                       Matrix::over(outputs.data(), DType::f32, 5, 1)});
      EXPECT_THAT(outputs, testing::ElementsAre(0, 0, 40, 1e9F, testing::IsNan())) << backend->description();
    }
  }
}

// Every level is at its extreme, where AVX2's own product of bytes would saturate.
TEST(Cpu, Int8SumsDoNotSaturate) {
  constexpr Index kDepth = 4096;
  ThreadPool pool(1);
  Arena arena;
  const Buffer input = arena.zeros(1, kDepth);
  const Buffer weight = arena.zeros(2, kDepth);
  std::fill_n(input.floats(), kDepth, 255.F);
  std::fill_n(weight.floats(0), kDepth, 127.F);
  std::fill_n(weight.floats(1), kDepth, -127.F);
  const Buffer values = arena.allocate(DType::i8, 1, Int8Weight::panel_bytes(kDepth));
  const Buffer rows = arena.zeros(4, 2);
  const Int8Weight int8{values, rows.row_range(0, 1), rows.row_range(1, 1), rows.row_range(2, 1)};
  for (const auto& backend : cpu_backends(pool, DType::f32)) {
    backend->quantize({weight, int8});
    backend->int8_linear({.input = input, .weight = int8, .output = rows.row_range(3, 1)});
    EXPECT_FLOAT_EQ(rows.get(3, 0), 255.F * 127 * kDepth) << backend->description();
    EXPECT_FLOAT_EQ(rows.get(3, 1), -255.F * 127 * kDepth) << backend->description();
  }
}

TEST(Cpu, RefusesBf16ByNameOnAvx2) {
  ThreadPool pool(1);
  EXPECT_THAT(refusal([&] {
                make_cpu_backend(pool, {Precision::bf16, Products::automatic, cpu::Isa::avx2});
              }),
              testing::HasSubstr("--precision bf16"));
}

TEST(DropoutMask, KeepsTheRightShareWithNoPatternBetweenNeighbours) {
  std::vector<std::uint32_t> keys(300);
  std::iota(keys.begin(), keys.end(), 0);
  const Dropout mask{0.3F, 1, keys};
  const Dropout next_site{0.3F, 2, keys};
  std::array<double, 4> shares{};
  for (Index row = 1; row < 300; ++row) {
    for (Index col = 0; col < 300; ++col) {
      const std::array partners = {true, mask.keeps(row - 1, col), mask.keeps(row, col + 1),
                                   next_site.keeps(row, col)};
      for (std::size_t i = 0; i < shares.size(); ++i)
        shares[i] += mask.keeps(row, col) && partners[i] ? 1.0 / (299 * 300) : 0;
    }
  }
  // Four standard deviations.
  EXPECT_THAT(shares, testing::Pointwise(testing::DoubleNear(0.008), {0.7, 0.49, 0.49, 0.49}));
}

}  // namespace
}  // namespace tamis::test

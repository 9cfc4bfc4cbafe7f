// What the CPU back end promises beyond agreeing with the reference.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "backend/cpu/path_matmuls.hpp"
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
    backend->elementwise({.input = Matrix::over(bits.data(), DType::f32, 1, std::ssize(bits)),
                          .output = Matrix::over(rounded.data(), DType::bf16, 1, std::ssize(bits))});
    for (std::size_t i = 0; i < bits.size(); ++i) {
      ASSERT_EQ(rounded[i].bits, to_bf16(std::bit_cast<float>(bits[i])).bits)
          << bits[i] << backend->description();
    }
  }
}

TEST(Cpu, WeightsAreRoundedNotTruncatedWhenPackedInBf16) {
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

// The tokens' paths: one that stands still, one of zeros, a smooth one, a short smooth one, and noise.
void fill_paths(const Matrix& paths, Index tokens) {
  for (Index row = 0; row < paths.rows; ++row) {
    const Index point = row / tokens;
    for (Index col = 0; col < paths.cols; ++col) {
      const float smooth =
          std::tanh(std::sin(static_cast<float>(col * col)) * static_cast<float>(point - col % 40) / 8);
      const std::array values{std::cos(static_cast<float>(col)), 0.F, smooth, smooth / 1024,
                              std::sin(static_cast<float>(row * row * col + col))};
      paths.set(row, col, values.at(row % tokens));
    }
  }
}

std::vector<double> distances(const Matrix& one, const Matrix& other, Index token, Index tokens) {
  std::vector<double> all;
  for (Index row = token; row < one.rows; row += tokens) {
    double squares = 0;
    for (Index col = 0; col < one.cols; ++col)
      squares += std::pow(one.get(row, col) - other.get(row, col), 2);
    all.push_back(std::sqrt(squares));
  }
  return all;
}

// With the identity for weights, the output is the input as the matmul saw it.
TEST(Cpu, MatmulsAlongAPathKeepEachRowWithinTheStatedError) {
  constexpr Index kTokens = 5;
  constexpr Index kWidth = 83;
  Arena arena;
  const Buffer identity = arena.zeros(kWidth, kWidth);
  for (Index i = 0; i < kWidth; ++i) identity.set(i, i, 1);
  ThreadPool pool(2);
  const auto backend = make_cpu_backend(pool, {Precision::f32});
  if (backend->description().find("by Tamis") == std::string::npos) GTEST_SKIP() << "oneDNN multiplies here";
  for (const Index points : {16, 50, 131}) {
    const Buffer paths = arena.zeros(points * kTokens, kWidth);
    fill_paths(paths, kTokens);
    const Buffer forward = arena.zeros(paths.rows, kWidth);
    const Buffer backward = arena.zeros(paths.rows, kWidth);
    backend->path_matmuls(points).linear({.input = paths,
                                          .weight = identity,
                                          .prepared = backend->prepare(identity, DType::f32, arena),
                                          .bias = arena.zeros(1, kWidth),
                                          .output = forward});
    backend->path_matmuls(points).input_gradient(
        {.output_gradient = paths, .weight = identity, .input_gradient = backward});
    for (Index token = 0; token < kTokens; ++token) {
      const std::vector lengths = distances(paths, arena.zeros(paths.rows, kWidth), token, kTokens);
      const double mean = std::reduce(lengths.begin(), lengths.end()) / static_cast<double>(points);
      const std::vector errors = distances(paths, forward, token, kTokens);
      EXPECT_THAT(errors, testing::Each(testing::Le(1.01 * cpu::PathMatmuls::kError * mean))) << token;
      EXPECT_THAT(distances(paths, backward, token, kTokens),
                  testing::Each(testing::Le(1.01 * cpu::PathMatmuls::kGradientError * mean)))
          << token;
      // Some work was really left out.
      if (token == 2) {
        EXPECT_THAT(errors, testing::Contains(testing::Gt(0.1 * cpu::PathMatmuls::kError * mean)));
      }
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

// Inputs and weights are their own levels, and one pair of weights in `rarity` can saturate.
void expect_exact_int8_sums(Index rows, Index depth, Index cols, unsigned rarity) {
  std::mt19937 random(rarity);
  ThreadPool pool(2);
  Arena arena;
  const Buffer input = arena.zeros(rows, depth);
  const Buffer weight = arena.zeros(cols, depth);
  std::generate_n(input.floats(), input.size(), [&] { return static_cast<float>(random() % 256); });
  for (Index pair = 0; pair < weight.size(); pair += 2) {
    const int least = random() % rarity == 0 ? 64 : 0;
    const int sign = random() % 2 == 0 ? 1 : -1;
    std::generate_n(weight.floats() + pair, 2,
                    [&] { return static_cast<float>(sign * (least + static_cast<int>(random() % 64))); });
  }
  for (Index row = 0; row < rows; ++row) input.floats(row)[2] = 255;
  for (Index col = 0; col < cols; ++col) weight.floats(col)[2] = 127;
  std::vector<float> expected(rows * cols);
  for (Index i = 0; i < rows * cols; ++i) {
    expected[i] = static_cast<float>(std::inner_product(
        input.floats(i / cols), input.floats(i / cols) + depth, weight.floats(i % cols), 0.0));
  }
  const Buffer values =
      arena.allocate(DType::i8, ceil_div(cols, Int8Weight::kPanelOutputs), Int8Weight::panel_bytes(depth));
  const Buffer outputs = arena.zeros(3, cols);
  const Int8Weight int8{values, outputs.row_range(0, 1), outputs.row_range(1, 1), outputs.row_range(2, 1)};
  for (const auto& backend : cpu_backends(pool, DType::f32)) {
    std::vector<float> sums(expected.size());
    backend->quantize({weight, int8});
    backend->int8_linear(
        {.input = input, .weight = int8, .output = Matrix::over(sums.data(), DType::f32, rows, cols)});
    EXPECT_TRUE(sums == expected) << backend->description() << ", " << rows << " rows, one in " << rarity;
  }
}

TEST(Cpu, Int8SumsAreExactHoweverManyPairsOfWeightsAreLarge) {
  for (const unsigned rarity : {1U, 100U, 400U}) {
    expect_exact_int8_sums(5, 70, 17, rarity);
    expect_exact_int8_sums(13, 1602, 70, rarity);  // two blocks of depth
    expect_exact_int8_sums(98, 38, 384, rarity);   // too many rows to stream the weights
  }
}

TEST(Cpu, RefusesBf16ByNameOnAvx2) {
  ThreadPool pool(1);
  EXPECT_THAT(refusal([&] {
                make_cpu_backend(pool, {Precision::bf16, MatmulSource::automatic, cpu::Isa::avx2});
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

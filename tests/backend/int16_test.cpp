// int16 matmuls at the worst inputs, and what they promise of a row's bits.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "backend/subjects.hpp"

namespace tamis::test {
namespace {

using Element = std::function<float(Index depth)>;

// The dot product of two vectors, by each of a layer's matmuls on each instruction set.
std::vector<float> dot_products(Index depth, const Element& one, const Element& other) {
  ThreadPool pool(1);
  Arena arena;
  const Buffer both = arena.zeros(2, depth);
  for (Index i = 0; i < depth; ++i) {
    both.set(0, i, one(i));
    both.set(1, i, other(i));
  }
  const auto row = [&](Index which) { return both.row_range(which, 1); };
  const auto column = [&](Index which) { return Matrix::over(both.at(which), DType::f32, depth, 1); };
  std::vector<float> results;
  const auto next = [&] { return Matrix::over(&results.emplace_back(), DType::f32, 1, 1); };
  for (const auto& backend : cpu_backends(pool, DType::i16)) {
    Matmuls& matmuls = backend->encoder_matmuls();
    matmuls.linear({.input = row(0), .weight = row(1), .output = next()});
    matmuls.linear(
        {.input = row(0), .prepared = backend->prepare(row(1), DType::i16, arena), .output = next()});
    matmuls.input_gradient({.output_gradient = row(0), .weight = column(1), .input_gradient = next()});
    matmuls.weight_gradient({.output_gradient = column(0), .input = column(1), .weight_gradient = next()});
  }
  return results;
}

Element all(float value) {
  return [value](Index) { return value; };
}

Element one_is(float value, float others = 1) {
  return [=](Index depth) { return depth == 5 ? value : others; };
}

auto all_near(float expected, float share) {
  return testing::Each(testing::FloatNear(expected, share * std::abs(expected)));
}

TEST(Int16, EqualSignsDoNotOverflowAtAnyDepth) {
  for (const Index depth : {1, 2, 3, 767, 3072, 65'537}) {
    // Every level is off by the same half, at most.
    const float error = std::sqrt(static_cast<float>(depth)) / 32760;
    EXPECT_THAT(dot_products(depth, all(3), all(2)), all_near(6.F * static_cast<float>(depth), error))
        << depth;
    EXPECT_THAT(dot_products(depth, all(-3), all(2)), all_near(-6.F * static_cast<float>(depth), error))
        << depth;
  }
}

TEST(Int16, OneHugeChannelDoesNotOverflow) {
  EXPECT_THAT(dot_products(768, one_is(1e6F), one_is(-1e6F)), all_near(-1e12F, 1e-4F));
  EXPECT_THAT(dot_products(768, one_is(-1e6F), one_is(-1e6F)), all_near(1e12F, 1e-4F));
}

TEST(Int16, SquaresBeyondTheRangeOfF32DoNoHarm) {
  EXPECT_THAT(dot_products(768, all(1e25F), all(1e-25F)), all_near(768, 1e-3F));
  EXPECT_THAT(dot_products(768, one_is(1e-22F, 0), one_is(1e30F)), all_near(1e8F, 1e-3F));
}

TEST(Int16, ZerosGiveZero) {
  EXPECT_THAT(dot_products(77, all(0), all(1)), testing::Each(0));
  EXPECT_THAT(dot_products(77, all(0), all(0)), testing::Each(0));
}

TEST(Int16, NanAndInfinitySurface) {
  const auto none_finite = testing::Each(testing::Truly([](float value) { return !std::isfinite(value); }));
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    EXPECT_THAT(dot_products(77, one_is(bad), all(1)), none_finite) << bad;
    EXPECT_THAT(dot_products(77, all(0), one_is(bad)), none_finite) << bad;
  }
}

TEST(Int16, ARowHasTheSameBitsInAnyBatchAndWithAPreparedWeight) {
  constexpr Index kRows = 203;
  std::mt19937 random(1);
  Arena arena;
  const Buffer input = arena.zeros(kRows, 851);
  const Buffer weight = arena.zeros(70, input.cols);
  for (const Matrix& matrix : {Matrix(input), Matrix(weight)})
    std::generate_n(matrix.floats(), matrix.size(),
                    [&] { return std::normal_distribution<float>()(random); });
  ThreadPool pool(2);
  for (const auto& backend : cpu_backends(pool, DType::i16)) {
    const Buffer together = arena.zeros(kRows, weight.rows);
    const Buffer alone = arena.zeros(1, weight.rows);
    backend->encoder_matmuls().linear({.input = input, .weight = weight, .output = together});
    const Buffer prepared = backend->prepare(weight, DType::i16, arena);
    for (const Index row : {Index{0}, Index{101}, kRows - 1}) {
      backend->encoder_matmuls().linear(
          {.input = input.row_range(row, 1), .prepared = prepared, .output = alone});
      EXPECT_TRUE(std::equal(alone.floats(), alone.floats(1), together.floats(row)))
          << backend->description();
    }
  }
}

}  // namespace
}  // namespace tamis::test

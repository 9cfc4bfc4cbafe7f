// Seeded matrices inside guard bands, and the comparator that judges a back end's outputs by the reference's.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "tensor/matrix.hpp"

namespace tamis::test {

// The largest relative error of one rounding.
constexpr double rounding_of(DType dtype) { return dtype == DType::bf16 ? 0x1p-8 : 0x1p-24; }

// For a sum of `terms` f32 values of about `size`: rounding errors add up like a random walk, and so does the
// sum.
inline double sum_tolerance(Index terms, double size = 1) {
  return 4 * 0x1p-24 * size * static_cast<double>(terms + 4);
}

class Operands {
 public:
  // Uniform in [-scale, scale]. bf16 holds the values exactly, so they mean the same to every back end.
  Matrix input(DType dtype, Index rows, Index cols, float scale = 1) {
    const Matrix matrix = add(dtype, rows, cols, 0);
    const RandomKey key = RandomKey(7).fork(all_.size());
    for (Index i = 0; i < rows * cols; ++i) {
      matrix.set(i / cols, i % cols,
                 to_float(to_bf16(scale * static_cast<float>(2 * key.fork(i).uniform() - 1))));
    }
    return matrix;
  }

  // Full of NaN, unless results are to be added to it. `tolerance` is absolute, on top of rounding to
  // `dtype`.
  Matrix output(DType dtype, Index rows, Index cols, double tolerance, bool accumulate = false) {
    if (!accumulate) return add(dtype, rows, cols, tolerance);
    const Matrix matrix = input(dtype, rows, cols);
    all_.back().tolerance = tolerance;
    return matrix;
  }

  // Empty if every matrix, inputs included, agrees with its twin in `expected`, and no guard band was
  // touched.
  std::string differences(const Operands& expected) const {
    for (std::size_t number = 0; number < all_.size(); ++number) {
      const Guarded& own = all_[number];
      const Matrix& other = expected.all_[number].whole;
      for (Index i = 0; i < own.whole.size(); ++i) {
        const Index row = i / own.whole.cols;
        const Index col = i % own.whole.cols;
        if (row == 0 || row == own.whole.rows - 1 || col >= own.whole.cols - kGuardCols) {
          if (std::memcmp(own.whole.at(row, col), &kGuard, size_of(own.whole.dtype)) == 0) continue;
          return fmt::format("matrix {}: the guard band was written at [{}, {}]", number, row - 1, col);
        }
        const double value = own.whole.get(row, col);
        const double right = other.get(row, col);
        if (std::abs(value - right) <= own.tolerance + 2 * rounding_of(other.dtype) * std::abs(right))
          continue;
        return fmt::format("matrix {} at [{}, {}]: {} for {}", number, row - 1, col, value, right);
      }
    }
    return "";
  }

 private:
  // Odd, so that rows are not aligned.
  static constexpr Index kGuardCols = 3;
  // NaN in both types, so that reading a guard band shows too.
  static constexpr std::uint32_t kGuard = 0xFFFFFFFF;

  struct Guarded {
    std::vector<std::uint32_t> memory;
    Matrix whole;
    double tolerance;
  };

  Matrix add(DType dtype, Index rows, Index cols, double tolerance) {
    Guarded& guarded =
        all_.emplace_back(Guarded{std::vector((rows + 2) * (cols + kGuardCols), kGuard), {}, tolerance});
    guarded.whole = Matrix::over(guarded.memory.data(), dtype, rows + 2, cols + kGuardCols);
    return guarded.whole.block(1, rows, 0, cols);
  }

  std::deque<Guarded> all_;
};

}  // namespace tamis::test

#include "backend/conformance/operands.hpp"

#include <cmath>
#include <cstring>

#include "backend/transfer.hpp"
#include "base/joined.hpp"
#include "base/random.hpp"

namespace tamis::conformance {
namespace {

// NaN in both types, so that reading a guard band shows too.
constexpr std::uint32_t kGuardBits = 0xFFFFFFFF;

void draw(const Matrix& matrix, RandomKey key, float scale,
          const std::function<float(Index, float)>& change = {}) {
  for (Index i = 0; i < matrix.size(); ++i) {
    const float value = scale * static_cast<float>(2 * key.fork(i).uniform() - 1);
    matrix.set(i / matrix.cols, i % matrix.cols, change ? change(i % matrix.cols, value) : value);
  }
}

RandomKey key_of(std::size_t earlier_matrices) { return RandomKey(7).fork(earlier_matrices + 1); }

}  // namespace

Operands::~Operands() {
  for (std::byte* address : on_device_) backend_.memory()->give_back(address);
}

Matrix Operands::input(DType dtype, Index rows, Index cols, float scale) {
  return add(dtype, rows, cols, 0, [&](const Matrix& inner) { draw(inner, key_of(all_.size()), scale); });
}

Matrix Operands::input(DType dtype, Index rows, Index cols,
                       const std::function<float(Index, float)>& change) {
  return add(dtype, rows, cols, 0, [&](const Matrix& inner) { draw(inner, key_of(all_.size()), 1, change); });
}

Matrix Operands::weight(DType operand, Index rows, Index cols) {
  return input(DType::f32, rows, cols, [operand](Index, float value) {
    return operand == DType::bf16 ? to_float(to_bf16(value)) : value;
  });
}

Matrix Operands::output(DType dtype, Index rows, Index cols, double tolerance, bool accumulate) {
  return add(dtype, rows, cols, tolerance, [&](const Matrix& inner) {
    if (accumulate) draw(inner, key_of(all_.size()), 1);
  });
}

void Operands::number(double value, double tolerance) {
  add(DType::f32, 1, 1, tolerance, [&](const Matrix& inner) { inner.set(0, 0, static_cast<float>(value)); });
}

Matrix Operands::unchecked(const Matrix& values) {
  Matrix copy = values;
  copy.data = backend_.on_host() ? on_host_.emplace_back(values.bytes()).data()
                                 : on_device_.emplace_back(backend_.memory()->take(values.bytes()));
  backend_.upload(values.data, copy);
  return copy;
}

Matrix Operands::add(DType dtype, Index rows, Index cols, double tolerance,
                     const std::function<void(const Matrix&)>& fill) {
  const std::vector memory((rows + 2) * (cols + guard_cols_), kGuardBits);
  const Matrix whole = Matrix::over(memory.data(), dtype, rows + 2, cols + guard_cols_);
  fill(whole.block(1, rows, 0, cols));
  all_.push_back({unchecked(whole), tolerance});
  return all_.back().whole.block(1, rows, 0, cols);
}

std::string Operands::differences(const Operands& expected) const {
  for (std::size_t number = 0; number < all_.size(); ++number) {
    const Fetched own(backend_, all_[number].whole);
    const Matrix& other = expected.all_[number].whole;
    for (Index row = 0; row < own.rows; ++row) {
      for (Index col = 0; col < own.cols; ++col) {
        const auto place = [&] { return joined("at [", row - 1, ", ", col, "]"); };
        if (row == 0 || row == own.rows - 1 || col >= own.cols - guard_cols_) {
          if (std::memcmp(own.at(row, col), &kGuardBits, size_of(own.dtype)) == 0) continue;
          return joined("matrix ", number, ": the guard band was written ", place());
        }
        const double value = own.get(row, col);
        const double right = other.get(row, col);
        if (std::abs(value - right) <=
            all_[number].tolerance + 2 * rounding_of(other.dtype) * std::abs(right))
          continue;
        return joined("matrix ", number, " ", place(), ": ", value, " for ", right, ", off by ",
                      value - right);
      }
    }
  }
  return "";
}

}  // namespace tamis::conformance

// Seeded matrices inside guard bands, and the comparator that judges a back end's outputs by the reference's.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace tamis::conformance {

// The largest relative error of one rounding.
constexpr double rounding_of(DType dtype) { return dtype == DType::bf16 ? 0x1p-8 : 0x1p-24; }

// For a sum of `terms` f32 values of about `size`: rounding errors add up like a random walk, and so does the
// sum.
inline double sum_tolerance(Index terms, double size = 1) {
  return 4 * 0x1p-24 * size * static_cast<double>(terms + 4);
}

// Columns of guard band after each row. A GPU has other code for rows that are aligned.
enum class Guard { ragged = 3, aligned = 8 };

// The matrices lie in the back end's memory, each in an allocation of its own.
class Operands {
 public:
  explicit Operands(Backend& backend, Guard guard = Guard::ragged)
      : backend_(backend), guard_cols_(static_cast<Index>(guard)) {}
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands();

  // Uniform in [-scale, scale], with all the bits that `dtype` has.
  Matrix input(DType dtype, Index rows, Index cols, float scale = 1);
  // With each value of [-1, 1] passed through `change`.
  Matrix input(DType dtype, Index rows, Index cols,
               const std::function<float(Index col, float value)>& change);
  // In f32, with values that `operand` holds exactly, so that they mean the same to every back end.
  Matrix weight(DType operand, Index rows, Index cols);

  // Full of NaN, unless results are to be added to it. `tolerance` is absolute, on top of rounding to
  // `dtype`.
  Matrix output(DType dtype, Index rows, Index cols, double tolerance, bool accumulate = false);
  // A result that an operation has returned.
  void number(double value, double tolerance);

  // A copy with no guard band, which is not compared.
  Matrix unchecked(const Matrix& values);

  // Empty if every matrix, inputs included, agrees with its twin in `expected`, which must be on the host,
  // and no guard band was touched.
  std::string differences(const Operands& expected) const;

 private:
  struct Guarded {
    Matrix whole;
    double tolerance;
  };

  Matrix add(DType dtype, Index rows, Index cols, double tolerance,
             const std::function<void(const Matrix&)>& fill);

  Backend& backend_;
  Index guard_cols_;
  std::vector<Guarded> all_;
  std::deque<std::vector<std::byte>> on_host_;
  std::vector<std::byte*> on_device_;
};

}  // namespace tamis::conformance

// A two-dimensional view of memory that someone else owns.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor/dtype.hpp"

namespace tamis {

using Index = std::int64_t;

constexpr Index ceil_div(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

// Row-major. A default one is absent, which is how an optional operand is left out.
struct Matrix {
  std::byte* data = nullptr;
  DType dtype = DType::f32;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;  // elements from one row to the next

  // Like std::span, a view does not carry its owner's constness.
  static Matrix over(const void* data, DType dtype, Index rows, Index cols) {
    return {static_cast<std::byte*>(const_cast<void*>(data)), dtype, rows, cols, cols};
  }

  explicit operator bool() const { return data != nullptr; }
  Index size() const { return rows * cols; }
  Index element_bytes() const { return static_cast<Index>(size_of(dtype)); }
  Index bytes() const { return size() * element_bytes(); }  // without the gaps between rows
  Index stride_bytes() const { return stride * element_bytes(); }

  std::byte* at(Index row, Index col = 0) const { return data + (row * stride + col) * element_bytes(); }
  float* floats(Index row = 0) const { return reinterpret_cast<float*>(at(row)); }

  // A part of an absent matrix is absent.
  Matrix block(Index row, Index row_count, Index col, Index col_count) const {
    return data == nullptr ? Matrix{} : Matrix{at(row, col), dtype, row_count, col_count, stride};
  }
  Matrix row_range(Index row, Index count) const { return block(row, count, 0, cols); }
  Matrix col_range(Index col, Index count) const { return block(0, rows, col, count); }

  // One element, slowly. Only f32 and bf16 can be set.
  float get(Index row, Index col) const {
    float value = 0;
    to_floats(at(row, col), dtype, 1, &value);
    return value;
  }
  void set(Index row, Index col, float value) const {
    if (dtype == DType::f32) {
      floats(row)[col] = value;
    } else {
      *reinterpret_cast<Bf16*>(at(row, col)) = to_bf16(value);
    }
  }
};

}  // namespace tamis

// Vectors of one width in the host's memory, such as one for each row of a file.
#pragma once

#include <span>
#include <vector>

#include "tensor/matrix.hpp"

namespace tamis {

struct Vectors {
  Index width = 0;
  std::vector<float> values;  // [size, width]

  static Vectors zeros(Index count, Index cols) { return {cols, std::vector<float>(count * cols)}; }

  Index size() const { return width == 0 ? 0 : std::ssize(values) / width; }
  std::span<float> operator[](Index row) { return std::span(values).subspan(row * width, width); }
  std::span<const float> operator[](Index row) const { return std::span(values).subspan(row * width, width); }
  Matrix matrix() const { return Matrix::over(values.data(), DType::f32, size(), width); }

  void append(std::span<const float> rows) { values.insert(values.end(), rows.begin(), rows.end()); }
  Vectors subset(std::span<const std::size_t> rows) const;

  std::vector<float> mean() const;
  void subtract(std::span<const float> vector);
  // Gives each a length of 1. One of zeros stays as it is.
  void normalize();
};

// to += factor * from
void add_scaled(std::span<float> to, std::span<const float> from, float factor = 1);

void normalize(std::span<float> vector);

// From 0 up to `count`, less one.
std::vector<std::size_t> first_rows(std::size_t count);

// `count` of the numbers below `size`, or all of them, drawn by `seed`, in rising order.
std::vector<std::size_t> sample_of(std::size_t size, std::size_t count, std::uint64_t seed);

}  // namespace tamis

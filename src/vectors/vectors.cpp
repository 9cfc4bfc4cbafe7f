#include "vectors/vectors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"

namespace tamis {

Vectors Vectors::subset(std::span<const std::size_t> rows) const {
  Vectors part{width};
  part.values.reserve(rows.size() * width);
  for (const std::size_t row : rows) part.append((*this)[static_cast<Index>(row)]);
  return part;
}

std::vector<float> Vectors::mean() const {
  std::vector<double> sums(width);
  for (Index row = 0; row < size(); ++row) {
    for (Index col = 0; col < width; ++col) sums[col] += values[row * width + col];
  }
  for (double& sum : sums) sum /= static_cast<double>(size());
  return {sums.begin(), sums.end()};
}

void Vectors::subtract(std::span<const float> vector) {
  for (Index row = 0; row < size(); ++row) add_scaled((*this)[row], vector, -1);
}

void Vectors::normalize() {
  for (Index row = 0; row < size(); ++row) tamis::normalize((*this)[row]);
}

void add_scaled(std::span<float> to, std::span<const float> from, float factor) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

void normalize(std::span<float> vector) {
  const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  if (length == 0) return;
  for (float& value : vector) value = static_cast<float>(value / length);
}

std::vector<std::size_t> first_rows(std::size_t count) {
  std::vector<std::size_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<std::size_t> sample_of(std::size_t size, std::size_t count, std::uint64_t seed) {
  std::vector<std::size_t> rows = first_rows(size);
  if (count >= size) return rows;
  shuffle(std::span(rows), RandomKey(seed).fork("sample"));
  rows.resize(count);
  std::ranges::sort(rows);
  return rows;
}

}  // namespace tamis

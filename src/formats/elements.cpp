// The helpers that checkpoint.hpp declares for readers and writers.
#include <algorithm>
#include <cstring>

#include "base/errors.hpp"
#include "formats/checkpoint.hpp"

namespace tamis::formats {

std::vector<float> NamedTensor::floats() const {
  std::vector<float> result(values.size());
  to_floats(values.data, values.dtype, result.size(), result.data());
  if (!transposed) return result;
  std::vector<float> turned(result.size());
  transpose_elements(std::as_bytes(std::span(result)), values.rows, values.cols,
                     std::as_writable_bytes(std::span(turned)));
  return turned;
}

std::optional<std::uint64_t> byte_size(std::span<const std::int64_t> shape, std::uint64_t element_bytes) {
  for (const std::int64_t extent : shape) {
    if (extent < 0 ||
        __builtin_mul_overflow(element_bytes, static_cast<std::uint64_t>(extent), &element_bytes))
      return {};
  }
  return element_bytes;
}

void transpose_elements(std::span<const std::byte> source, Index rows, Index cols,
                        std::span<std::byte> target) {
  if (source.empty()) return;
  constexpr Index kBlock = 16;
  const Index size = std::ssize(source) / (rows * cols);
  for (Index first = 0; first < rows; first += kBlock) {
    for (Index col = 0; col < cols; ++col) {
      for (Index row = first; row < std::min(first + kBlock, rows); ++row)
        std::memcpy(&target[(col * rows + row) * size], &source[(row * cols + col) * size], size);
    }
  }
}

void refuse_lfs_pointer(std::string_view file, const std::string& where) {
  if (file.starts_with("version https://git-lfs"))
    refuse("{}: a Git LFS pointer, not the weights; run `git lfs pull` in that folder", where);
}

}  // namespace tamis::formats

#include "tensor/dtype.hpp"

#include <cstring>

namespace tamis {
namespace {

float half_to_float(std::uint16_t half) {
  const std::uint32_t magnitude = (half & 0x7FFFU) << 13U;
  // The multiplication moves the exponent's bias from 15 to 127, and handles subnormals too.
  const float value = (half & 0x7C00U) == 0x7C00U ? std::bit_cast<float>(magnitude | 0x7F800000U)
                                                  : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (half & 0x8000U) != 0 ? -value : value;
}

template <class Stored, class Convert>
void convert_each(const std::byte* source, std::size_t count, float* target, Convert convert) {
  for (std::size_t i = 0; i < count; ++i) {
    Stored value;
    std::memcpy(&value, source + i * sizeof value, sizeof value);
    target[i] = convert(value);
  }
}

}  // namespace

void to_floats(const std::byte* source, DType dtype, std::size_t count, float* target) {
  switch (dtype) {
    case DType::f32:
      std::memcpy(target, source, count * sizeof(float));
      return;
    case DType::bf16:
      return convert_each<Bf16>(source, count, target, to_float);
    case DType::f16:
      return convert_each<std::uint16_t>(source, count, target, half_to_float);
    case DType::i8:
      return convert_each<std::int8_t>(source, count, target,
                                       [](std::int8_t value) { return static_cast<float>(value); });
    case DType::f64:
      return convert_each<double>(source, count, target,
                                  [](double value) { return static_cast<float>(value); });
  }
}

}  // namespace tamis

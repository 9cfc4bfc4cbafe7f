#include "tensor/dtype.hpp"

#include <cstring>

namespace tamis {
namespace {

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
    case DType::i16:
      return convert_each<std::int16_t>(source, count, target,
                                        [](std::int16_t value) { return static_cast<float>(value); });
    case DType::f64:
      return convert_each<double>(source, count, target,
                                  [](double value) { return static_cast<float>(value); });
  }
}

}  // namespace tamis

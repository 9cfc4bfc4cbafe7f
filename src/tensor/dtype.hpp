// Element types, and conversions of one value between them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace tamis {

// Computation uses f32, bf16, i16 and i8. The others occur only in files.
enum class DType { f32, bf16, f16, f64, i8, i16 };

constexpr std::size_t size_of(DType dtype) {
  return dtype == DType::f32 ? 4 : dtype == DType::i8 ? 1 : dtype == DType::f64 ? 8 : 2;
}

// The upper half of a float.
struct Bf16 {
  std::uint16_t bits;
};

constexpr float to_float(Bf16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16U); }

// Rounds to nearest, ties to even, as torch does.
constexpr Bf16 to_bf16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return {0x7FC0};
  return {static_cast<std::uint16_t>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U)};
}

constexpr float half_to_float(std::uint16_t half) {
  const std::uint32_t magnitude = (half & 0x7FFFU) << 13U;
  // The multiplication moves the exponent's bias from 15 to 127, and handles subnormals too.
  const float value = (half & 0x7C00U) == 0x7C00U ? std::bit_cast<float>(magnitude | 0x7F800000U)
                                                  : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (half & 0x8000U) != 0 ? -value : value;
}

// Widens or narrows `count` values of any type. `source` need not be aligned.
void to_floats(const std::byte* source, DType dtype, std::size_t count, float* target);

}  // namespace tamis

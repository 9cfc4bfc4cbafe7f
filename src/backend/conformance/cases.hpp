// What the suite's cases are written with, and their groups.
#pragma once

#include <array>
#include <numeric>

#include "backend/conformance/operands.hpp"
#include "backend/conformance/suite.hpp"
#include "base/joined.hpp"

namespace tamis::conformance {

inline constexpr DType kF32 = DType::f32;
inline constexpr std::array<Index, 8> kLengths = {1, 31, 32, 33, 63, 64, 65, 512};

struct Suite {
  using Case = std::function<void(Backend&, Operands&)>;

  // Runs the case on the reference and on each subject, and compares all that it leaves.
  void check(const std::string& name, const Case& run);

  std::span<const Index> lengths() const { return quick ? std::span(kLengths).subspan(5, 2) : kLengths; }

  DType type;
  bool quick;
  std::span<Backend* const> subjects;
  Outcome outcome;
};

struct Layout {
  explicit Layout(std::span<const Index> lengths) {
    for (const Index length : lengths) offsets.push_back(offsets.back() + static_cast<std::int32_t>(length));
    keys.resize(offsets.back());
    std::iota(keys.begin(), keys.end(), 1000);
  }
  Sequences sequences() const { return {offsets, keys}; }
  Dropout dropout(float rate) const { return {rate, 3, keys}; }
  Index rows() const { return offsets.back(); }

  std::vector<std::int32_t> offsets = {0};
  std::vector<std::uint32_t> keys;
};

enum class Positions { none, rotary, bias, terms };

struct Heads {
  std::span<const Index> lengths;
  Index count;
  Index size;
  float dropout;
  bool firsts_only;
  Index window = op::Attention::kNoWindow;
  Positions positions = Positions::none;
};

// One case of attention, forward and backward.
void check_heads(Suite& suite, const Heads& one);

void check_linear(Suite& suite);
void check_linear_backward(Suite& suite);
void check_int8_linear(Suite& suite);
void check_fast_matmuls(Suite& suite);
void check_int16_matmuls(Suite& suite);
void check_outliers(Suite& suite);

void check_add_norm(Suite& suite);
void check_attention(Suite& suite);
void check_windows_and_rotation(Suite& suite);
void check_relative_positions(Suite& suite);
void check_gather_and_scatter(Suite& suite);
void check_pool(Suite& suite);
void check_elementwise(Suite& suite);
void check_optimiser_step(Suite& suite);

void check_usual_heads(Suite& suite);
void check_prepared_weights(Suite& suite);
void check_stored_tables(Suite& suite);
void check_many_tensors(Suite& suite);
void check_repeated_work(Suite& suite);

}  // namespace tamis::conformance

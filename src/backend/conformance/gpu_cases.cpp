// The cases for what only a back end off the host does, or has other code for.
#include "backend/conformance/cases.hpp"

namespace tamis::conformance {

// The sizes that the tensor cores take, with lengths around their tiles; and a head wider than a warp's
// share.
void check_usual_heads(Suite& suite) {
  constexpr std::array<Index, 4> kAroundATile = {15, 1, 16, 17};
  check_heads(suite, {kAroundATile, 2, 32, 0.2F, false});
  if (suite.quick) return;
  check_heads(suite, {std::span(kLengths).first(7), 1, 64, 0.2F, false});
  check_heads(suite, {kLengths, 2, 64, 0.2F, true});
  check_heads(suite, {std::array<Index, 1>{130}, 1, 32, 0, false});
  check_heads(suite, {std::array<Index, 1>{5}, 2, 132, 0, false});
}

// As a model calls them: the matmul adds the bias, and the backward pass reads the copy.
void check_prepared_weights(Suite& suite) {
  for (const Index tokens : suite.lengths().first(suite.quick ? 1 : 4)) {
    suite.check(joined(tokens, " tokens"), [&](Backend& backend, Operands& m) {
      Arena arena(backend.memory());
      const Matrix weight = m.weight(suite.type, 72, 48);
      const Buffer prepared = backend.prepare(weight, suite.type, arena);
      const Matrix unread = prepared ? Matrix{nullptr, kF32, 72, 48, 48} : weight;
      for (const DType bias : {kF32, suite.type}) {
        backend.linear({m.input(suite.type, tokens, 48), unread, prepared,
                        bias == kF32 ? m.weight(suite.type, 1, 72) : m.input(bias, 1, 72),
                        op::Activation::none, m.output(suite.type, tokens, 72, sum_tolerance(48))});
      }
      for (const bool accumulate : {false, true}) {
        backend.input_gradient(
            {m.input(suite.type, tokens, 72), unread, accumulate ? Matrix() : m.input(suite.type, tokens, 48),
             m.output(suite.type, tokens, 48, sum_tolerance(72), accumulate), accumulate, prepared});
      }
    });
  }
}

void check_stored_tables(Suite& suite) {
  // In f16: 1, -2, the least subnormal, the largest, 1/3 and 0.
  const std::array<std::uint16_t, 6> halves = {0x3C00, 0xC000, 0x0001, 0x7BFF, 0x3555, 0};
  const std::array<double, 6> doubles = {1, -2, 1e-30, 1e30, 1 / 3.0, 0};
  const std::array<std::int32_t, 4> ids = {1, -1, 0, 1};
  for (const Matrix& table :
       {Matrix::over(halves.data(), DType::f16, 2, 3), Matrix::over(doubles.data(), DType::f64, 2, 3)}) {
    suite.check(table.dtype == DType::f16 ? "f16" : "f64", [&](Backend& backend, Operands& m) {
      backend.gather({m.unchecked(table), ids, 1, m.output(kF32, 4, 3, 0)});
    });
  }
  // More of one id than a block has warps.
  std::vector<std::int32_t> skewed(70, 2);
  for (std::size_t i = 0; i < skewed.size(); i += 9) skewed[i] = static_cast<std::int32_t>(i % 4);
  suite.check("a common id", [&](Backend& backend, Operands& m) {
    backend.scatter_add({m.input(kF32, 70, 136), skewed, m.output(kF32, 4, 136, sum_tolerance(70), true)});
  });
}

void check_many_tensors(Suite& suite) {
  suite.check("adamw", [&](Backend& backend, Operands& m) {
    std::vector<op::AdamW> updates;
    std::vector<Matrix> gradients;
    for (const Index size : {1, 16384, 6, 16385, 40}) {
      updates.push_back({m.output(kF32, 1, size, sum_tolerance(1), true), m.input(kF32, 1, size),
                         m.output(kF32, 1, size, sum_tolerance(1)), m.output(kF32, 1, size, 0x1p-30), 0.5,
                         0.001, size % 2 == 0 ? 0.2 : 0, 3});
      backend.zero(updates.back().second_moment);
      backend.zero(updates.back().first_moment);
      if (size > 6) updates.back().prepared = m.output(DType::bf16, 1, size, sum_tolerance(1));
      gradients.push_back(updates.back().gradient);
    }
    m.number(backend.total_squared_norm(gradients) / 32768, sum_tolerance(1));
    backend.adamw_all(updates);
    // The reference keeps no copies.
    for (const op::AdamW& update : updates) {
      if (update.prepared && backend.on_host())
        backend.elementwise({.input = update.value, .output = update.prepared});
    }
  });
}

// One shape of work with other tables each time, and more often than a GPU has room for tables under way.
void check_repeated_work(Suite& suite) {
  constexpr Index kRounds = 7;
  suite.check("seven rounds", [&](Backend& backend, Operands& m) {
    Layout layout(std::array<Index, 1>{8});
    std::array<std::int32_t, 8> ids{};
    const Matrix table = m.input(kF32, 11, 16);
    const Matrix weight = m.input(kF32, 16, 16);
    const Matrix bias = m.input(kF32, 1, 16);
    const Matrix rows = m.output(kF32, 8, 16, 0);
    const Matrix results = m.output(kF32, 8, 16, sum_tolerance(16, 8));
    const Matrix total = m.output(kF32, 11, 16, sum_tolerance(16 * 2 * kRounds, 8), true);
    backend.submit();
    for (Index round = 0; round < 2 * kRounds; ++round) {
      for (Index i = 0; i < 8; ++i) ids[i] = static_cast<std::int32_t>((3 * i + round) % 11);
      for (std::uint32_t& key : layout.keys) key += 8;
      backend.gather({table, ids, static_cast<float>(1 + round % 3), rows});
      backend.elementwise({.input = rows, .dropout = layout.dropout(0.5F), .output = rows});
      backend.linear({.input = rows, .weight = weight, .bias = bias, .output = results});
      backend.scatter_add({results, ids, total});
      if (round % 2 == 1) backend.submit();
    }
  });
}

}  // namespace tamis::conformance

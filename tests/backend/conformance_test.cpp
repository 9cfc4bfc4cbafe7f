// Each operation of each fast back end, against the reference.
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <numeric>

#include "backend/operands.hpp"
#include "backend/reference/reference_backend.hpp"
#include "backend/subjects.hpp"

namespace tamis::test {
namespace {

constexpr DType kF32 = DType::f32;
constexpr std::array<Index, 8> kLengths = {1, 31, 32, 33, 63, 64, 65, 512};

struct Shape {
  Index tokens;
  Index in;
  Index out;
};

// Beyond the lengths: odd sizes, ragged and whole panels, and depths of more than one block.
std::vector<Shape> product_shapes() {
  std::vector<Shape> shapes = {{7, 1, 1},      {13, 835, 77}, {5, 48, 801},
                               {200, 16, 192}, {801, 5, 16},  {103, 850, 130}};
  for (const Index length : kLengths) shapes.push_back({length, 32, length > 100 ? 19 : 80});
  return shapes;
}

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

class Conformance : public testing::TestWithParam<DType> {
 protected:
  void SetUp() override {
    if (GetParam() == DType::bf16 && !cpu_has_bf16()) GTEST_SKIP() << "this processor has no bf16";
    subjects_ = cpu_backends(pool_, GetParam());
  }

  void check(const std::string& name, const std::function<void(Backend&, Operands&)>& run) {
    Operands expected;
    run(*make_reference_backend(), expected);
    for (const auto& backend : subjects_) {
      Operands actual;
      run(*backend, actual);
      EXPECT_EQ(actual.differences(expected), "") << name << ", " << backend->description();
    }
  }

 public:
  const DType type = GetParam();

 private:
  ThreadPool pool_{2};
  std::vector<std::unique_ptr<Backend>> subjects_;
};

TEST_P(Conformance, Linear) {
  for (int turn = 0; const Shape& shape : product_shapes()) {
    const auto activation = static_cast<op::Activation>(turn % 5);
    const bool prepare = turn++ % 2 == 0;
    check(fmt::format("{} x {} x {}", shape.tokens, shape.in, shape.out), [&](Backend& backend, Operands& m) {
      Arena arena;
      const Matrix weight = m.input(kF32, shape.out, shape.in);
      const Buffer prepared = prepare ? backend.prepare(weight, type, arena) : Buffer();
      const double tolerance = sum_tolerance(shape.in);
      backend.linear({m.input(type, shape.tokens, shape.in), weight, prepared, m.input(kF32, 1, shape.out),
                      activation, m.output(type, shape.tokens, shape.out, tolerance),
                      m.output(type, shape.tokens, shape.out, tolerance)});
    });
  }
}

TEST_P(Conformance, Int8Linear) {
  std::vector<Shape> shapes = product_shapes();
  shapes.push_back({8, 3100, 20});
  shapes.push_back({100, 1601, 3});
  for (int turn = 0; const Shape& shape : shapes) {
    const auto activation = static_cast<op::Activation>(turn % 5);
    const bool smoothed = turn++ % 2 == 0;
    check(fmt::format("{} x {} x {}", shape.tokens, shape.in, shape.out), [&](Backend& backend, Operands& m) {
      std::vector<std::int8_t> values(Int8Weight::panels(shape.out) * Int8Weight::panel_bytes(shape.in), 99);
      Int8Weight weight{Matrix::over(values.data(), DType::i8, Int8Weight::panels(shape.out),
                                     Int8Weight::panel_bytes(shape.in)),
                        m.output(kF32, 1, shape.out, 0), m.output(kF32, 1, shape.out, 0),
                        m.input(kF32, 1, shape.out)};
      if (smoothed) {
        weight.input_shift = m.input(kF32, 1, shape.in);
        weight.input_scale = m.input(kF32, 1, shape.in);
        for (Index in = 0; in < shape.in; ++in) weight.input_scale.floats()[in] += 1.5F;
      }
      backend.quantize({m.input(kF32, shape.out, shape.in), weight});
      backend.int8_linear({m.input(type, shape.tokens, shape.in), weight, activation,
                           m.output(type, shape.tokens, shape.out, sum_tolerance(shape.in, 4))});
    });
  }
}

TEST_P(Conformance, LinearBackward) {
  for (int turn = 0; const Shape& shape : product_shapes()) {
    const bool accumulate = turn % 2 == 0;
    const bool gated = turn++ % 3 == 0;
    check(fmt::format("{} x {} x {}", shape.tokens, shape.in, shape.out), [&](Backend& backend, Operands& m) {
      const Matrix gradient = m.input(type, shape.tokens, shape.out);
      backend.input_gradient(
          {gradient, m.input(kF32, shape.out, shape.in),
           gated ? m.input(type, shape.tokens, shape.in) : Matrix(),
           m.output(gated ? type : kF32, shape.tokens, shape.in, sum_tolerance(shape.out), accumulate),
           accumulate});
      const double tolerance = sum_tolerance(shape.tokens);
      backend.weight_gradient({gradient, m.input(type, shape.tokens, shape.in),
                               m.output(kF32, shape.out, shape.in, tolerance, accumulate),
                               m.output(kF32, 1, shape.out, tolerance, accumulate), accumulate});
    });
  }
}

TEST_P(Conformance, RoughProducts) {
  for (int turn = 0; const Shape& shape : product_shapes()) {
    const bool accumulate = turn++ % 2 == 0;
    // Each factor is at most 1 and is off by at most 1/254, so a term by about 1/400; the errors add up like
    // a random walk, of which this allows six standard deviations.
    const auto tolerance = [](Index terms) { return 6 * std::sqrt(static_cast<double>(terms)) / 400; };
    check(fmt::format("{} x {} x {}", shape.tokens, shape.in, shape.out), [&](Backend& backend, Operands& m) {
      const Matrix input = m.input(type, shape.tokens, shape.in);
      const Matrix weight = m.input(kF32, shape.out, shape.in);
      const Matrix gradient = m.input(type, shape.tokens, shape.out);
      backend.linear({input,
                      weight,
                      {},
                      m.input(kF32, 1, shape.out),
                      op::Activation::gelu,
                      m.output(type, shape.tokens, shape.out, tolerance(shape.in)),
                      m.output(type, shape.tokens, shape.out, tolerance(shape.in)),
                      /*rough=*/true});
      backend.input_gradient({gradient, weight, accumulate ? Matrix() : input,
                              m.output(kF32, shape.tokens, shape.in, tolerance(shape.out), accumulate),
                              accumulate, /*rough=*/true});
      backend.weight_gradient({gradient, input,
                               m.output(kF32, shape.out, shape.in, tolerance(shape.tokens), accumulate),
                               m.output(kF32, 1, shape.out, sum_tolerance(shape.tokens), accumulate),
                               accumulate, /*rough=*/true});
    });
  }
}

// Left as it is, this channel would leave the others four levels, and errors of over 1 in the sums.
TEST_P(Conformance, ARoughProductSurvivesAChannelOfOutliers) {
  check("outliers", [&](Backend& backend, Operands& m) {
    const Matrix input = m.input(type, 70, 128);
    const Matrix weight = m.input(kF32, 20, 128);
    for (Index row = 0; row < input.rows; ++row) input.set(row, 5, 128 * input.get(row, 5));
    for (Index row = 0; row < weight.rows; ++row) weight.set(row, 5, weight.get(row, 5) / 16);
    backend.linear({.input = input,
                    .weight = weight,
                    .bias = m.input(kF32, 1, 20),
                    .output = m.output(kF32, 70, 20, 0.4),
                    .rough = true});
  });
}

TEST_P(Conformance, AddNorm) {
  for (const Index rows : kLengths) {
    const Layout layout({&rows, 1});
    const bool even = rows % 2 == 0;
    const Index width = even ? 48 : 37;
    const Dropout dropout = layout.dropout(rows > 32 ? 0.25F : 0);
    const double tolerance = sum_tolerance(width);
    check(fmt::format("{} rows", rows), [&](Backend& backend, Operands& m) {
      const Matrix gain = m.input(kF32, 1, width);
      backend.add_norm({m.input(type, rows, width), dropout, even ? m.input(kF32, rows, width, 3) : Matrix(),
                        gain, m.input(kF32, 1, width), 1e-5F, m.output(kF32, rows, width, tolerance),
                        m.output(type, rows, width, tolerance), m.output(type, rows, width, tolerance),
                        m.output(kF32, rows, 1, tolerance)});
      backend.add_norm_backward(
          {m.input(kF32, rows, width), m.input(type, rows, width), m.input(kF32, rows, 1), gain, dropout,
           m.output(type, rows, width, tolerance), even ? m.output(kF32, rows, width, tolerance) : Matrix(),
           m.output(kF32, 1, width, sum_tolerance(rows), even),
           m.output(kF32, 1, width, sum_tolerance(rows), even), even});
    });
  }
}

TEST_P(Conformance, Attention) {
  struct Case {
    std::span<const Index> lengths;
    Index heads;
    Index head_size;
    float dropout;
    bool firsts_only;
  };
  const auto longest = std::span(kLengths).last(1);
  const auto shorter = std::span(kLengths).first(7);
  for (const Case& one :
       {Case{shorter, 2, 16, 0.2F, false}, Case{shorter.first(2), 1, 64, 0, false},
        Case{shorter, 3, 5, 0, false}, Case{kLengths, 2, 26, 0.2F, true}, Case{longest, 1, 2, 0, false}}) {
    const Layout keys(one.lengths);
    const Layout queries = one.firsts_only ? Layout(std::vector<Index>(one.lengths.size(), 1)) : keys;
    const Index width = one.heads * one.head_size;
    // The weights and their gradients are rounded to the operand type before they multiply values of up to 2.
    const double tolerance = 2 * rounding_of(type) + sum_tolerance(one.head_size);
    check(fmt::format("{} heads of {}", one.heads, one.head_size), [&](Backend& backend, Operands& m) {
      op::Attention args{{m.input(type, queries.rows(), width, 2), m.input(type, keys.rows(), width, 2),
                          m.input(type, keys.rows(), width)},
                         queries.sequences(),
                         keys.sequences(),
                         one.heads,
                         queries.dropout(one.dropout),
                         m.output(type, queries.rows(), width, tolerance)};
      backend.attention(args);
      args.output = m.input(type, queries.rows(), width);
      backend.attention_backward(args, {m.output(type, queries.rows(), width, tolerance),
                                        m.output(type, keys.rows(), width, tolerance),
                                        m.output(type, keys.rows(), width, tolerance)});
    });
  }
}

TEST_P(Conformance, GatherAndScatterWithRepeatedIds) {
  const std::vector<std::int32_t> ids = {3, 3, -1, 0, 4, 3, 0, 1};
  check("rows", [&](Backend& backend, Operands& m) {
    for (const bool accumulate : {false, true}) {
      backend.gather({m.input(type, 5, 150), ids, 0.7F, m.output(kF32, 8, 150, sum_tolerance(1), accumulate),
                      accumulate});
    }
    backend.scatter_add({m.input(kF32, 8, 150), ids, m.output(kF32, 5, 150, sum_tolerance(3), true), 1});
  });
}

TEST_P(Conformance, Pool) {
  const Layout layout(kLengths);
  for (const Index parts : {1, 2}) {
    // The long sequence has equal maxima, since its values are so coarse.
    check(fmt::format("{} parts", parts), [&](Backend& backend, Operands& m) {
      const Matrix input = m.input(kF32, layout.rows(), 21);
      backend.pool(
          {input, layout.sequences(), m.output(kF32, kLengths.size(), 21 * parts, sum_tolerance(1))});
      backend.pool_backward({input, layout.sequences(), m.input(kF32, kLengths.size(), 21 * parts)},
                            m.output(kF32, layout.rows(), 21, sum_tolerance(1)));
    });
  }
}

TEST_P(Conformance, Blend) {
  const Layout layout(std::array<Index, 3>{1, 31, 32});
  const Index rows = layout.rows();
  check("blend", [&](Backend& backend, Operands& m) {
    backend.blend({.input = m.input(kF32, rows, 41), .output = m.output(type, rows, 41, 0)});
    backend.blend({m.input(type, rows, 41), m.input(type, rows, 41), layout.dropout(0.3F),
                   m.output(kF32, rows, 41, sum_tolerance(1), true), true});
  });
}

TEST_P(Conformance, OptimiserStep) {
  constexpr Index kSize = 70'001;
  check("adamw", [&](Backend& backend, Operands& m) {
    const Matrix first = m.output(kF32, 1, kSize, sum_tolerance(1));
    const Matrix second = m.output(kF32, 1, kSize, 0x1p-30);
    const Matrix value = m.output(kF32, 1, kSize, sum_tolerance(3), true);
    backend.zero(first);
    backend.zero(second);
    for (const Index step : {1, 2, 3})
      backend.adamw({value, m.input(kF32, 1, kSize), first, second, 0.5, 0.1, 0.2, step});
    m.output(kF32, 1, 1, sum_tolerance(1)).set(0, 0, static_cast<float>(backend.squared_norm(value) / kSize));
  });
}

INSTANTIATE_TEST_SUITE_P(Cpu, Conformance, testing::Values(DType::f32, DType::bf16),
                         [](const auto& type) { return type.param == DType::f32 ? "f32" : "bf16"; });

}  // namespace
}  // namespace tamis::test

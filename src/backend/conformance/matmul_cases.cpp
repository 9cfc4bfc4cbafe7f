// The cases for dense layers.
#include <cmath>

#include "backend/conformance/cases.hpp"

namespace tamis::conformance {
namespace {

struct Shape {
  Index tokens;
  Index in;
  Index out;

  std::string name() const { return joined(tokens, " x ", in, " x ", out); }
};

// Beyond the lengths: odd sizes, ragged and whole panels, and depths of more than one block.
std::vector<Shape> matmul_shapes(const Suite& suite) {
  if (suite.quick && suite.type == DType::bf16) return {{33, 32, 80}, {7, 24, 8}};
  if (suite.quick) return {{33, 32, 80}, {7, 19, 5}};
  std::vector<Shape> shapes = {{7, 1, 1},      {13, 835, 77}, {5, 48, 801},
                               {200, 16, 192}, {801, 5, 16},  {103, 850, 130}};
  for (const Index length : kLengths) shapes.push_back({length, 32, length > 100 ? 19 : 80});
  return shapes;
}

void check_rounded(Suite& suite, Matmuls& (Backend::*chosen)(), double (*tolerance)(Index terms)) {
  for (int turn = 0; const Shape& shape : matmul_shapes(suite)) {
    const bool accumulate = turn++ % 2 == 0;
    suite.check(shape.name(), [&](Backend& backend, Operands& m) {
      Matmuls& matmuls = (backend.*chosen)();
      const Matrix input = m.input(suite.type, shape.tokens, shape.in);
      const Matrix weight = m.weight(suite.type, shape.out, shape.in);
      const Matrix gradient = m.input(suite.type, shape.tokens, shape.out);
      matmuls.linear({input,
                      weight,
                      {},
                      m.input(kF32, 1, shape.out),
                      op::Activation::gelu,
                      m.output(suite.type, shape.tokens, shape.out, tolerance(shape.in)),
                      m.output(suite.type, shape.tokens, shape.out, tolerance(shape.in))});
      matmuls.input_gradient({gradient, weight, accumulate ? Matrix() : input,
                              m.output(kF32, shape.tokens, shape.in, tolerance(shape.out), accumulate),
                              accumulate});
      matmuls.weight_gradient(
          {gradient, input, m.output(kF32, shape.out, shape.in, tolerance(shape.tokens), accumulate),
           m.output(kF32, 1, shape.out, sum_tolerance(shape.tokens), accumulate), accumulate});
    });
  }
}

}  // namespace

void check_linear(Suite& suite) {
  for (int turn = 0; const Shape& shape : matmul_shapes(suite)) {
    const auto activation = static_cast<op::Activation>(turn % 5);
    const bool biased = turn % 3 != 2;
    const bool prepare = turn++ % 2 == 0;
    suite.check(shape.name(), [&](Backend& backend, Operands& m) {
      Arena arena(backend.memory());
      const Matrix weight = m.weight(suite.type, shape.out, shape.in);
      const Buffer prepared = prepare ? backend.prepare(weight, suite.type, arena) : Buffer();
      const double tolerance = sum_tolerance(shape.in);
      backend.linear({m.input(suite.type, shape.tokens, shape.in), weight, prepared,
                      biased ? m.input(kF32, 1, shape.out) : Matrix(), activation,
                      m.output(suite.type, shape.tokens, shape.out, tolerance),
                      m.output(suite.type, shape.tokens, shape.out, tolerance)});
    });
  }
}

void check_int8_linear(Suite& suite) {
  std::vector<Shape> shapes = matmul_shapes(suite);
  if (!suite.quick) shapes.insert(shapes.end(), {{8, 3100, 20}, {100, 1601, 3}});
  for (int turn = 0; const Shape& shape : shapes) {
    const auto activation = static_cast<op::Activation>(turn % 5);
    const bool smoothed = turn++ % 2 == 0;
    suite.check(shape.name(), [&](Backend& backend, Operands& m) {
      const std::vector<std::int8_t> values(Int8Weight::panels(shape.out) * Int8Weight::panel_bytes(shape.in),
                                            99);
      Int8Weight weight{m.unchecked(Matrix::over(values.data(), DType::i8, Int8Weight::panels(shape.out),
                                                 Int8Weight::panel_bytes(shape.in))),
                        m.output(kF32, 1, shape.out, 0), m.output(kF32, 1, shape.out, 0),
                        m.input(kF32, 1, shape.out)};
      if (smoothed) {
        weight.input_shift = m.input(kF32, 1, shape.in);
        weight.input_scale = m.input(kF32, 1, shape.in, [](Index, float value) { return value + 1.5F; });
      }
      backend.quantize({m.input(kF32, shape.out, shape.in), weight});
      backend.int8_linear({m.input(suite.type, shape.tokens, shape.in), weight, activation,
                           m.output(suite.type, shape.tokens, shape.out, sum_tolerance(shape.in, 4))});
    });
  }
}

void check_linear_backward(Suite& suite) {
  for (int turn = 0; const Shape& shape : matmul_shapes(suite)) {
    const bool accumulate = turn % 2 == 0;
    const bool biased = turn % 4 != 1;
    const bool multiplied = turn++ % 3 == 0;
    suite.check(shape.name(), [&](Backend& backend, Operands& m) {
      const Matrix gradient = m.input(suite.type, shape.tokens, shape.out);
      backend.input_gradient({gradient, m.weight(suite.type, shape.out, shape.in),
                              multiplied ? m.input(suite.type, shape.tokens, shape.in) : Matrix(),
                              m.output(multiplied ? suite.type : kF32, shape.tokens, shape.in,
                                       sum_tolerance(shape.out), accumulate),
                              accumulate});
      const double tolerance = sum_tolerance(shape.tokens);
      backend.weight_gradient({gradient, m.input(suite.type, shape.tokens, shape.in),
                               m.output(kF32, shape.out, shape.in, tolerance, accumulate),
                               biased ? m.output(kF32, 1, shape.out, tolerance, accumulate) : Matrix(),
                               accumulate});
    });
  }
}

void check_fast_matmuls(Suite& suite) {
  // Each factor is at most 1 and is off by at most 1/254, so a term by about 1/400; the errors add up like
  // a random walk, of which this allows six standard deviations.
  check_rounded(suite, &Backend::fast_matmuls,
                [](Index terms) { return 6 * std::sqrt(static_cast<double>(terms)) / 400; });
}

void check_int16_matmuls(Suite& suite) {
  // A level is sqrt(terms / 3) / 2^15, so by the same reasoning this is seven standard deviations.
  check_rounded(suite, &Backend::encoder_matmuls,
                [](Index terms) { return 0x1p-15 * static_cast<double>(terms); });
}

// Left as it is, this channel would leave the others four levels, and errors of over 1 in the sums.
void check_outliers(Suite& suite) {
  suite.check("outliers", [&](Backend& backend, Operands& m) {
    const Matrix input =
        m.input(suite.type, 70, 128, [](Index col, float value) { return col == 5 ? 128 * value : value; });
    const Matrix weight =
        m.input(kF32, 20, 128, [](Index col, float value) { return col == 5 ? value / 16 : value; });
    backend.fast_matmuls().linear({.input = input,
                                   .weight = weight,
                                   .bias = m.input(kF32, 1, 20),
                                   .output = m.output(kF32, 70, 20, 0.4)});
  });
}

}  // namespace tamis::conformance

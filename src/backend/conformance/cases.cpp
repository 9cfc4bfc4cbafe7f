// The cases for all but dense layers and attention.
#include "backend/conformance/cases.hpp"

namespace tamis::conformance {

void check_add_norm(Suite& suite) {
  for (const Index rows : suite.lengths()) {
    const Layout layout({&rows, 1});
    const bool even = rows % 2 == 0;
    const bool biased = rows % 3 != 0;
    const Index width = even ? 48 : 37;
    const Dropout dropout = layout.dropout(rows > 32 ? 0.25F : 0);
    const double tolerance = sum_tolerance(width);
    suite.check(joined(rows, " rows"), [&](Backend& backend, Operands& m) {
      const Matrix gain = m.input(kF32, 1, width);
      backend.add_norm({m.input(suite.type, rows, width), dropout,
                        even ? m.input(kF32, rows, width, 3) : Matrix(), gain,
                        biased ? m.input(kF32, 1, width) : Matrix(), 1e-5F,
                        m.output(kF32, rows, width, tolerance), m.output(suite.type, rows, width, tolerance),
                        m.output(suite.type, rows, width, tolerance), m.output(kF32, rows, 1, tolerance)});
      backend.add_norm_backward(
          {m.input(kF32, rows, width), m.input(suite.type, rows, width), m.input(kF32, rows, 1), gain,
           dropout, m.output(suite.type, rows, width, tolerance),
           even ? m.output(kF32, rows, width, tolerance) : Matrix(),
           m.output(kF32, 1, width, sum_tolerance(rows), even),
           biased ? m.output(kF32, 1, width, sum_tolerance(rows), even) : Matrix(), even});
    });
  }
}

void check_gather_and_scatter(Suite& suite) {
  const std::vector<std::int32_t> ids = {3, 3, -1, 0, 4, 3, 0, 1};
  suite.check("rows", [&](Backend& backend, Operands& m) {
    for (const bool accumulate : {false, true}) {
      backend.gather({m.input(suite.type, 5, 150), ids, 0.7F,
                      m.output(kF32, 8, 150, sum_tolerance(1), accumulate), accumulate});
    }
    backend.scatter_add({m.input(kF32, 8, 150), ids, m.output(kF32, 5, 150, sum_tolerance(3), true), 1});
  });
}

void check_pool(Suite& suite) {
  const Layout layout(suite.lengths());
  for (const Index parts : {1, 2}) {
    suite.check(joined(parts, " parts"), [&](Backend& backend, Operands& m) {
      // The long sequence has equal maxima, since these values are so coarse.
      const Matrix input = m.weight(DType::bf16, layout.rows(), 21);
      backend.pool({input, layout.sequences(),
                    m.output(kF32, layout.sequences().count(), 21 * parts, sum_tolerance(1))});
      backend.pool_backward(
          {input, layout.sequences(), m.input(kF32, layout.sequences().count(), 21 * parts)},
          m.output(kF32, layout.rows(), 21, sum_tolerance(1)));
    });
  }
}

void check_elementwise(Suite& suite) {
  const Layout layout(std::array<Index, 3>{1, 31, 32});
  const Index rows = layout.rows();
  suite.check("elementwise", [&](Backend& backend, Operands& m) {
    backend.elementwise({.input = m.input(kF32, rows, 41), .output = m.output(suite.type, rows, 41, 0)});
    backend.elementwise({m.input(suite.type, rows, 41), m.input(suite.type, rows, 41), layout.dropout(0.3F),
                         m.output(kF32, rows, 41, sum_tolerance(1), true), true, -0.7F});
  });
  for (int activation = 0; activation < 5; ++activation) {
    suite.check(joined("activation ", activation), [&](Backend& backend, Operands& m) {
      backend.activate({m.input(kF32, rows, 41, 3), static_cast<op::Activation>(activation),
                        m.output(suite.type, rows, 41, sum_tolerance(1, 3)),
                        m.output(suite.type, rows, 41, sum_tolerance(1, 3))});
      op::GatedActivate gated{m.input(suite.type, rows, 82, 3), static_cast<op::Activation>(activation),
                              m.output(suite.type, rows, 41, sum_tolerance(1, 9))};
      backend.gated_activate(gated);
      gated.output = m.input(suite.type, rows, 41);
      backend.gated_activate_backward(gated, m.output(suite.type, rows, 82, sum_tolerance(1, 9)));
    });
  }
}

void check_optimiser_step(Suite& suite) {
  const Index size = suite.quick ? 1001 : 70'001;
  suite.check("adamw", [&](Backend& backend, Operands& m) {
    const Matrix first = m.output(kF32, 1, size, sum_tolerance(1));
    const Matrix second = m.output(kF32, 1, size, 0x1p-30);
    const Matrix value = m.output(kF32, 1, size, sum_tolerance(3), true);
    backend.zero(first);
    backend.zero(second);
    for (const Index step : {1, 2, 3})
      backend.adamw({value, m.input(kF32, 1, size), first, second, 0.5, 0.1, 0.2, step});
    m.number(backend.squared_norm(value) / static_cast<double>(size), sum_tolerance(1));
  });
}

}  // namespace tamis::conformance

// The comparator must see each kind of fault that the conformance suite is there to find.
#include <gmock/gmock.h>

#include <cmath>

#include "backend/conformance/operands.hpp"
#include "backend/reference/reference_backend.hpp"

namespace tamis::test {
namespace {

using conformance::Operands;

template <class Fault>
std::string verdict_on(const Fault& fault) {
  const auto host = make_reference_backend();
  Operands expected(*host);
  Operands actual(*host);
  for (Operands* operands : {&expected, &actual}) {
    const Matrix input = operands->input(DType::bf16, 2, 3);
    const Matrix output = operands->output(DType::f32, 1, 2, 1e-3);
    output.set(0, 0, 1);
    output.set(0, 1, 2);
    if (operands == &actual) fault(input, output);
  }
  return actual.differences(expected);
}

TEST(Comparator, FindsPlantedFaults) {
  using testing::HasSubstr;
  EXPECT_EQ(verdict_on([](Matrix, Matrix output) { output.set(0, 1, 2.0009F); }), "");
  EXPECT_THAT(verdict_on([](Matrix, Matrix output) { output.set(0, 1, 2.002F); }),
              HasSubstr("matrix 1 at [0, 1]"));
  EXPECT_THAT(verdict_on([](Matrix, Matrix output) { output.set(0, 0, NAN); }), HasSubstr("nan"));
  EXPECT_THAT(verdict_on([](Matrix, Matrix output) { output.set(0, 0, INFINITY); }), HasSubstr("inf"));
  EXPECT_THAT(verdict_on([](Matrix, Matrix output) { output.set(0, 2, 0); }), HasSubstr("guard"));
  EXPECT_THAT(verdict_on([](Matrix, Matrix output) { output.set(-1, 0, 0); }), HasSubstr("guard"));
  EXPECT_THAT(verdict_on([](Matrix input, Matrix) { input.set(1, 1, 5); }), HasSubstr("matrix 0"));
}

TEST(Comparator, RejectsAnOutputThatNeitherSideWrote) {
  const auto host = make_reference_backend();
  Operands operands(*host);
  operands.output(DType::f32, 1, 1, 1);
  EXPECT_NE(operands.differences(operands), "");
}

}  // namespace
}  // namespace tamis::test

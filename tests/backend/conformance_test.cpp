// Each operation of each configuration of the CPU back end, against the reference.
#include <gmock/gmock.h>

#include <algorithm>

#include "backend/conformance/suite.hpp"
#include "backend/subjects.hpp"

namespace tamis::test {
namespace {

using conformance::Group;

std::vector<Group> groups_for_the_host() {
  std::vector<Group> all;
  std::ranges::remove_copy_if(conformance::groups(), std::back_inserter(all),
                              [](const Group& group) { return group.off_host_only || group.int16_only; });
  return all;
}

class Conformance : public testing::TestWithParam<std::tuple<DType, Group>> {};

TEST_P(Conformance, AgreesWithTheReference) {
  const auto& [type, group] = GetParam();
  if (type == DType::bf16 && !cpu_has_bf16()) GTEST_SKIP() << "this processor has no bf16";
  ThreadPool pool(2);
  const auto backends = cpu_backends(pool, type);
  std::vector<Backend*> subjects(backends.size());
  std::ranges::transform(backends, subjects.begin(), &std::unique_ptr<Backend>::get);
  const conformance::Outcome outcome = run_group(group, subjects);
  EXPECT_GT(outcome.cases, 0);
  EXPECT_THAT(outcome.failures, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Cpu, Conformance,
                         testing::Combine(testing::Values(DType::f32, DType::bf16),
                                          testing::ValuesIn(groups_for_the_host())),
                         [](const auto& one) {
                           return std::string(std::get<Group>(one.param).name) +
                                  (std::get<DType>(one.param) == DType::f32 ? "_f32" : "_bf16");
                         });

INSTANTIATE_TEST_SUITE_P(Int16, Conformance,
                         testing::Values(std::tuple(DType::i16, *std::ranges::find_if(conformance::groups(),
                                                                                      &Group::int16_only))));

}  // namespace
}  // namespace tamis::test

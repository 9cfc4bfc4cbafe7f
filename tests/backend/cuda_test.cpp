// The CUDA back end on the simulated GPU: its kernels against the reference, and its use of the stream.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "backend/conformance/suite.hpp"
#include "backend/cuda/module.hpp"
#include "backend/simulated/gpu.hpp"
#include "backend/transfer.hpp"
#include "tamis/error.hpp"

namespace tamis::test {
namespace {

using conformance::Group;
using simulated::counts;

std::unique_ptr<Backend> gpu(const cuda::Options& options = {}) {
  return std::unique_ptr<Backend>(tamis_cuda_backend(TAMIS_VERSION, options));
}

std::vector<Group> groups_for_the_gpu() {
  std::vector<Group> all;
  std::ranges::remove_copy_if(conformance::groups(), std::back_inserter(all), &Group::int16_only);
  return all;
}

class GpuConformance : public testing::TestWithParam<std::tuple<DType, Group>> {};

TEST_P(GpuConformance, AgreesWithTheReference) {
  const auto& [type, group] = GetParam();
  const auto plain = gpu({type});
  const auto tensor_cores = gpu({type, /*tensor_attention=*/true});
  std::vector subjects = {plain.get()};
  if (type == DType::bf16 && std::string_view(group.name) == "usual_heads")
    subjects.push_back(tensor_cores.get());
  const simulated::Counts before = counts;
  const conformance::Outcome outcome = run_group(group, subjects);
  EXPECT_GT(outcome.cases, 0);
  EXPECT_THAT(outcome.failures, testing::IsEmpty());
  EXPECT_EQ(counts.tensor_core_operations > before.tensor_core_operations, subjects.size() == 2);
}

INSTANTIATE_TEST_SUITE_P(Simulated, GpuConformance,
                         testing::Combine(testing::Values(DType::f32, DType::bf16),
                                          testing::ValuesIn(groups_for_the_gpu())),
                         [](const auto& one) {
                           return std::string(std::get<Group>(one.param).name) +
                                  (std::get<DType>(one.param) == DType::f32 ? "_f32" : "_bf16");
                         });

// Adds row `round` of a table of 0, 1, 2... to a sum, ten times.
struct Adder {
  explicit Adder(const cuda::Options& options = {}) : backend(gpu(options)) {
    fill_from_host(*backend, table,
                   [](const Matrix& rows) { std::iota(rows.floats(), rows.floats(rows.rows), 0.F); });
    backend->zero(sum);
    backend->finish();
  }

  void add(std::int32_t round) const {
    for (int i = 0; i < 10; ++i) backend->gather({table, {&round, 1}, 1, sum, /*accumulate=*/true});
    backend->submit();
  }

  float total() const { return Fetched(*backend, sum).get(0, 0); }

  std::unique_ptr<Backend> backend;
  Arena arena{backend->memory()};
  Buffer table = arena.allocate(DType::f32, 20, 1);
  Buffer sum = arena.allocate(DType::f32, 1, 1);
};

TEST(GpuStream, WorkThatComesAgainIsOneGraphAndTheHostRunsAhead) {
  const Adder adder;
  const simulated::Counts before = counts;
  for (int round = 0; round < 20; ++round) adder.add(round);
  EXPECT_EQ(counts.graphs_made - before.graphs_made, 1);
  EXPECT_EQ(counts.graph_launches - before.graph_launches, 19);
  // The first round's kernels; then a graph a round; and each round's tables.
  EXPECT_EQ(counts.launches - before.launches, 10 + 19 + 20);
  EXPECT_EQ(counts.waits, before.waits);
  EXPECT_EQ(adder.total(), 1900);
}

TEST(GpuStream, GraphsCanBeTurnedOff) {
  const Adder adder({.graphs = false});
  const simulated::Counts before = counts;
  for (int round = 0; round < 20; ++round) adder.add(round);
  EXPECT_EQ(counts.graph_launches, before.graph_launches);
  EXPECT_EQ(adder.total(), 1900);
}

TEST(GpuStream, WorkIsDoneOnceWhenItsGraphCannotBeMade) {
  for (const char* fault : {"captures", "graph-memory"}) {
    const Adder adder;
    const simulated::Counts before = counts;
    setenv("TAMIS_SIMULATED_FAULT", fault, /*overwrite=*/1);
    for (int round = 1; round <= 3; ++round) EXPECT_NO_THROW(adder.add(round)) << fault;
    unsetenv("TAMIS_SIMULATED_FAULT");
    adder.add(4);
    EXPECT_EQ(counts.graph_launches - before.graph_launches, 1) << fault;
    EXPECT_EQ(adder.total(), 100) << fault;
  }
}

TEST(GpuStream, EachResultIsReadWhileTheNextIsUnderWay) {
  const Adder adder;
  ResultPipeline results(*adder.backend);
  const simulated::Counts before = counts;
  std::vector<float> seen;
  for (int round = 1; round <= 4; ++round) {
    adder.add(round);
    results.push(adder.sum, [&](const Matrix& sum) { seen.push_back(sum.get(0, 0)); });
    EXPECT_EQ(seen.size(), round - 1);
  }
  results.flush();
  EXPECT_THAT(seen, testing::ElementsAre(10, 30, 60, 100));
  EXPECT_EQ(counts.waits, before.waits);
}

TEST(GpuStream, AnUploadLargerThanAllPinnedMemoryArrivesWhole) {
  const auto backend = gpu();
  Arena arena(backend->memory());
  std::vector<std::uint32_t> sent(10'000'001);
  for (std::size_t i = 0; i < sent.size(); i += 1000) sent[i] = static_cast<std::uint32_t>(i);
  const Buffer there = arena.allocate(DType::f32, 1, std::ssize(sent));
  backend->upload(sent.data(), there);
  EXPECT_EQ(std::memcmp(Fetched(*backend, there).data, sent.data(), there.bytes()), 0);
}

TEST(GpuStream, MemoryIsNotGivenBackUnderWorkThatUsesIt) {
  const std::int64_t before = counts.bytes_in_use;
  {
    const Adder adder;
    {
      Arena brief(adder.backend->memory());
      const Buffer seven = brief.allocate(DType::f32, 1, 1);
      adder.backend->elementwise({.input = adder.table.row_range(7, 1), .output = seven});
      adder.backend->elementwise({.input = seven, .output = adder.sum});
    }
    EXPECT_EQ(adder.total(), 7);
  }
  EXPECT_EQ(counts.bytes_in_use, before);
}

TEST(GpuStream, GoesOnAfterRunningOutOfMemory) {
  Adder adder;
  adder.add(1);
  EXPECT_THAT([&] { adder.arena.allocate(DType::f32, 1 << 20, 1 << 11); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("out of GPU memory: no room for 8192 MB")));
  adder.add(2);
  EXPECT_EQ(adder.total(), 30);
}

TEST(GpuModule, UsesTheFirstGpuAndLeavesTheThreadsOwnChoice) {
  simulated::current_gpu = 1;
  {
    const Adder adder;
    for (int round = 1; round <= 3; ++round) adder.add(round);
    EXPECT_EQ(adder.total(), 60);
    adder.backend->start_download(adder.sum);
    EXPECT_EQ(*reinterpret_cast<const float*>(adder.backend->await_download()), 60);
    EXPECT_GT(adder.backend->memory()->available(), 0);
  }
  EXPECT_EQ(std::exchange(simulated::current_gpu, 0), 1);
}

void add_and_exit(const Adder& adder) {
  try {
    adder.add(1);
  } catch (const Error& error) {
    std::fputs(error.what(), stderr);
  }
  std::_Exit(0);
}

TEST(GpuModuleDeathTest, SaysThatAForkedProcessCannotUseTheGpu) {
  const Adder adder;
  EXPECT_EXIT(add_and_exit(adder), testing::ExitedWithCode(0), "forked from one that has; spawn it");
}

TEST(GpuModule, RefusesACallerOfAnotherRelease) {
  EXPECT_THAT([] { tamis_cuda_backend("0.0.1", {}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("build them together")));
}

}  // namespace
}  // namespace tamis::test

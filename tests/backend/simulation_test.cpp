// The simulated GPU must show each kind of fault that it is there to find.
#include <gmock/gmock.h>

#include "backend/cuda/driver.hpp"
#include "backend/simulated/device_code.hpp"

namespace tamis::cuda {
namespace {

template <auto kBody>
void run_two_warps() {
  simulated::run_grid({0, 64, [](const void*) { kBody(); }}, {1, 1, 1}, nullptr);
}

TEST(SimulationDeathTest, TheHostAndTheGpuCannotReadEachOthersMemory) {
  const GpuBytes memory = gpu_bytes(64);
  EXPECT_DEATH(*static_cast<volatile std::byte*>(memory.get()) = std::byte{1}, "");
  int own = 0;
  EXPECT_DEATH(global(&own), "not the GPU's");
}

TEST(SimulationDeathTest, AnAccessMustBeAlignedAndInLiveMemory) {
  GpuBytes memory = gpu_bytes(64);
  std::byte* address = memory.get();
  EXPECT_TRUE(std::isnan(global(reinterpret_cast<float*>(address + 60))));
  EXPECT_DEATH(global(reinterpret_cast<float*>(address + 64)), "outside");
  EXPECT_DEATH(global(reinterpret_cast<float*>(address + 2)), "misaligned");
  memory.reset();
  EXPECT_DEATH(global(address), "outside");
}

void half_a_warp_shuffles() {
  if (threadIdx.x < 16) __shfl_xor_sync(0xFFFFFFFFU, 1, 1);
}
void half_a_block_waits() {
  if (threadIdx.x < 32) __syncthreads();
}

TEST(SimulationDeathTest, AllThreadsMustReachAShuffleOrABarrier) {
  EXPECT_DEATH(run_two_warps<half_a_warp_shuffles>(), "lanes do not all reach");
  EXPECT_DEATH(run_two_warps<half_a_block_waits>(), "do not all reach a barrier");
}

TEST(SimulationDeathTest, ACaptureAllowsNoAllocationAndNoWait) {
  const Stream stream = make_stream();
  const auto begin = [&] { cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal); };
  EXPECT_DEATH((begin(), gpu_bytes(1)), "capture does not allow");
  EXPECT_DEATH((begin(), cudaStreamSynchronize(stream.get())), "capture does not allow");
}

int written = 0;
int stale_reads = 0;

template <bool kBarrier>
void first_thread_tells_the_rest() {
  if (threadIdx.x == 0) written = 1;
  if (kBarrier) __syncthreads();
  stale_reads += written == 0;
}

TEST(Simulation, AMissingBarrierShowsWithinTwoLaunches) {
  for (int launch = 0; launch < 2; ++launch, written = 0) run_two_warps<first_thread_tells_the_rest<true>>();
  EXPECT_EQ(stale_reads, 0);
  for (int launch = 0; launch < 2; ++launch, written = 0) run_two_warps<first_thread_tells_the_rest<false>>();
  EXPECT_EQ(stale_reads, 63);
}

TEST(Simulation, ACopyReadsAndWritesTheHostsMemoryOnlyWhenItIsAwaited) {
  const Stream stream = make_stream();
  const GpuBytes there = gpu_bytes(1);
  const PinnedBytes sent = pinned_bytes(1);
  std::byte received{};
  *sent = std::byte{1};
  cudaMemcpyAsync(there.get(), sent.get(), 1, cudaMemcpyHostToDevice, stream.get());
  cudaMemcpyAsync(&received, there.get(), 1, cudaMemcpyDeviceToHost, stream.get());
  *sent = std::byte{2};
  EXPECT_EQ(received, std::byte{0});
  cudaStreamSynchronize(stream.get());
  EXPECT_EQ(received, std::byte{2});
}

}  // namespace
}  // namespace tamis::cuda

#include "backend/cuda/driver.hpp"

#include "base/joined.hpp"
#include "tamis/error.hpp"

namespace tamis::cuda {
namespace {

const char* advice_on(cudaError_t status, const char* usual) {
  if (status == cudaErrorMemoryAllocation) return "other programs may be using the GPU's memory";
  if (status == cudaErrorInitializationError)
    return "a process cannot use the GPU if it was forked from one that has; spawn it, or give @device cpu";
  return usual;
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  // Otherwise the next user of CUDA in this thread would meet it again.
  cudaGetLastError();
  throw Error(MarkedText(joined("CUDA failed while ", doing, ": ", cudaGetErrorString(status), "; ",
                                advice_on(status, "`tamis selftest --device cuda` checks the GPU"))));
}

std::string open_gpu() {
  constexpr int kAmpere = 8;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0)
    throw InputError(
        MarkedText("there is no CUDA device to use: NVIDIA's driver is not installed; give @device cpu"));
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw InputError(MarkedText(
        joined("there is no CUDA device to use: ", cudaGetErrorString(status), " (the driver is for CUDA ",
               driver / 1000, " and this build for CUDA ", CUDART_VERSION / 1000, "); ",
               advice_on(status, "see nvidia-smi and CUDA_VISIBLE_DEVICES, or give @device cpu"))));
  }
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0), "choosing a GPU");
  if (gpu.major < kAmpere) {
    throw InputError(
        MarkedText(joined("the ", gpu.name, " has compute capability ", gpu.major, '.', gpu.minor,
                          ", and Tamis needs 8.0 (Ampere) or later; give @device cpu")));
  }
  return gpu.name;
}

FirstGpu::FirstGpu() {
  check(cudaGetDevice(&before_), "choosing a GPU");
  check(cudaSetDevice(0), "choosing a GPU");
}

FirstGpu::~FirstGpu() {
  if (before_ != 0) cudaSetDevice(before_);
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "opening the GPU");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "opening the GPU");
  return Event(event);
}

GpuBytes gpu_bytes(std::size_t count) {
  const FirstGpu current;
  void* address = nullptr;
  const cudaError_t status = cudaMalloc(&address, count);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw Error(MarkedText(joined("out of GPU memory: no room for ", count >> 20U, " MB more, with ",
                                  free_gpu_bytes() >> 20U,
                                  " MB free; try a lower @token_budget, a smaller model or @device cpu")));
  }
  check(status, "taking memory");
  return GpuBytes(static_cast<std::byte*>(address));
}

PinnedBytes pinned_bytes(std::size_t count) {
  void* address = nullptr;
  check(cudaMallocHost(&address, count), "pinning the host's memory");
  return PinnedBytes(static_cast<std::byte*>(address));
}

std::size_t free_gpu_bytes() {
  const FirstGpu current;
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "counting free memory");
  return free;
}

}  // namespace tamis::cuda

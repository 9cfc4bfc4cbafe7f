// The CUDA runtime's calls for GPUs, memory and launches, under NVIDIA's own declarations.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "backend/simulated/gpu.hpp"

namespace tamis::simulated {
namespace {

std::map<const void*, std::size_t> pinned;

std::int64_t setting(const char* name, std::int64_t usual) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoll(value) : usual;
}

std::int64_t capacity() { return setting("TAMIS_SIMULATED_MB", 4096) << 20U; }
std::int64_t capability() { return setting("TAMIS_SIMULATED_CAPABILITY", 90); }

bool is_pinned(const void* address, std::size_t bytes) {
  const auto found = pinned.find(address);
  return found != pinned.end() && bytes <= found->second;
}

}  // namespace

void fault(std::string_view what) {
  std::fprintf(stderr, "simulated GPU: %.*s\n", static_cast<int>(what.size()), what.data());
  std::abort();
}

bool has_planted_fault(std::string_view name) {
  const char* value = std::getenv("TAMIS_SIMULATED_FAULT");
  return value != nullptr && name == value;
}

}  // namespace tamis::simulated

using namespace tamis::simulated;

const Counts* tamis_simulated_counts() { return &counts; }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "a simulated error";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = capability() > 0 ? 1 : 0;
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_gpu;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_gpu = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* gpu, int device) {
  require(device == 0, "the properties of another GPU than the first");
  std::snprintf(gpu->name, sizeof gpu->name, "simulated GPU");
  gpu->major = static_cast<int>(capability() / 10);
  gpu->minor = static_cast<int>(capability() % 10);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const Lock lock(calls);
  require_first_gpu();
  *total = capacity();
  *free = std::max<std::int64_t>(0, capacity() - counts.bytes_in_use);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  const Lock lock(calls);
  forbid_in_capture();
  require_first_gpu();
  if (counts.bytes_in_use + static_cast<std::int64_t>(bytes) > capacity()) return cudaErrorMemoryAllocation;
  counts.bytes_in_use += static_cast<std::int64_t>(bytes);
  *address =
      reinterpret_cast<void*>(kOnGpu | allocations.size() << 32U);  // NOLINT(performance-no-int-to-ptr)
  allocations.push_back({static_cast<std::byte*>(std::memset(new std::byte[bytes], 0xFF, bytes)), bytes});
  return cudaSuccess;
}

// CUDA's may wait for the GPU, but need not.
cudaError_t cudaFree(void* address) {
  const Lock lock(calls);
  forbid_in_capture();
  resolve(address, 1, std::size_t{1} << 32U);
  Allocation& allocation = allocations[(reinterpret_cast<std::uintptr_t>(address) ^ kOnGpu) >> 32U];
  counts.bytes_in_use -= static_cast<std::int64_t>(allocation.size);
  delete[] allocation.bytes;
  allocation = {};
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** address, std::size_t bytes) {
  const Lock lock(calls);
  forbid_in_capture();
  require_first_gpu();
  *address = new std::byte[bytes];
  pinned[*address] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  const Lock lock(calls);
  require(pinned.erase(address) == 1, "freeing memory that is not pinned");
  delete[] static_cast<std::byte*>(address);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const Lock lock(calls);
  const bool from_gpu = kind != cudaMemcpyHostToDevice;
  const bool to_gpu = kind != cudaMemcpyDeviceToHost;
  require(is_on_gpu(source) == from_gpu && is_on_gpu(target) == to_gpu, "a copy in the wrong direction");
  require(from_gpu || is_pinned(source, bytes),
          "an upload from memory that is not pinned, which would stall the host");
  enqueue(stream, [=] {
    std::memcpy(to_gpu ? resolve(target, bytes) : target, from_gpu ? resolve(source, bytes) : source, bytes);
  });
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared, cudaStream_t stream) {
  const Kernel& kernel = *static_cast<const Kernel*>(function);
  require(grid.x >= 1 && grid.x <= 0x7FFFFFFF && std::min(grid.y, grid.z) >= 1 &&
              std::max(grid.y, grid.z) <= 65535,
          "a grid out of range");
  require(block.x == kernel.threads && block.x <= 1024 && block.y == 1 && block.z == 1 && shared == 0,
          "a block that the kernel was not compiled for");
  require(kernel.argument_bytes <= 4096, "too many bytes of arguments");
  if (is_spoilt(stream)) return cudaErrorStreamCaptureInvalidated;
  const auto* first = static_cast<const std::byte*>(arguments[0]);
  enqueue(stream, [&kernel, grid, copy = std::vector(first, first + kernel.argument_bytes)] {
    run_grid(kernel, {grid.x, grid.y, grid.z}, copy.data());
  });
  return cudaSuccess;
}

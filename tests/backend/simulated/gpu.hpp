// A GPU that is simulated below CUDA's own interface, so that all of the module runs but NVIDIA's libraries.
//
// It is as strict as CUDA allows. An address on it is one that the host cannot read, new memory is full of
// NaN, and no work is done until someone waits for it. What CUDA forbids or leaves undefined ends the
// process.
//
// TAMIS_SIMULATED_MB, TAMIS_SIMULATED_CAPABILITY (0: no GPU) and TAMIS_SIMULATED_FAULT (matmuls, graphs,
// captures or graph-memory) change it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

struct CUstream_st;

namespace tamis::simulated {

[[noreturn]] void fault(std::string_view what);

inline void require(bool condition, std::string_view what) {
  if (!condition) fault(what);
}

bool has_planted_fault(std::string_view name);

// A GPU's address is kOnGpu, the number of an allocation, and 32 bits of offset.
inline constexpr std::uintptr_t kOnGpu = std::uintptr_t{1} << 62U;

struct Allocation {
  std::byte* bytes = nullptr;
  std::size_t size = 0;
};

inline std::vector<Allocation> allocations;

inline bool is_on_gpu(const void* address) {
  return (reinterpret_cast<std::uintptr_t>(address) & kOnGpu) != 0;
}

// Where the host keeps those bytes.
inline std::byte* resolve(const void* address, std::size_t size, std::size_t alignment = 1) {
  const auto bits = reinterpret_cast<std::uintptr_t>(address);
  const std::uintptr_t number = (bits ^ kOnGpu) >> 32U;
  const std::uintptr_t offset = bits & 0xFFFFFFFFU;
  if (number >= allocations.size()) fault("an address that is not the GPU's");
  if (offset + size > allocations[number].size) fault("an access outside the GPU's live memory");
  if (offset % alignment != 0) fault("a misaligned access");
  return allocations[number].bytes + offset;
}

// One thread at a time is inside the simulation.
inline std::recursive_mutex calls;
using Lock = std::lock_guard<std::recursive_mutex>;

// What cudaSetDevice has chosen. Only the first GPU is simulated.
inline thread_local int current_gpu = 0;

inline void require_first_gpu() { require(current_gpu == 0, "a call for another GPU than the first"); }

void forbid_in_capture();
// Whether its capture has been invalidated, as by another thread's wait for the whole GPU.
bool is_spoilt(CUstream_st* stream);
void enqueue(CUstream_st* stream, std::function<void()> work);

// What entry_point() gives here.
struct Kernel {
  std::size_t argument_bytes;
  unsigned threads;
  void (*run)(const void* arguments);  // as one thread
};

struct Extent {
  unsigned x, y, z;
};

void run_grid(const Kernel& kernel, Extent grid, const void* arguments);

struct Counts {
  std::int64_t launches = 0;  // by the host, of kernels, matmuls, copies and graphs
  std::int64_t graph_launches = 0;
  std::int64_t graphs_made = 0;
  std::int64_t waits = 0;  // for all of a stream's work
  std::int64_t tensor_core_operations = 0;
  std::int64_t bytes_in_use = 0;
};

inline Counts counts;

}  // namespace tamis::simulated

// The module's counts, for the tests that load it.
extern "C" const tamis::simulated::Counts* tamis_simulated_counts();

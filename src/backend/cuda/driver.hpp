// The CUDA runtime's handles and errors, and the choice of a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <type_traits>

namespace tamis::cuda {

// Throws Error, with `doing` in the message.
void check(cudaError_t status, const char* doing);

// The first GPU's name. Throws InputError if there is none, or it will not do.
std::string open_gpu();

// CUDA's current GPU is the thread's, and PyTorch or the program may have chosen another. While this lasts
// it is the first.
class FirstGpu {
 public:
  FirstGpu();
  FirstGpu(const FirstGpu&) = delete;
  FirstGpu& operator=(const FirstGpu&) = delete;
  ~FirstGpu();

 private:
  int before_ = 0;
};

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* handle) const { kDestroy(handle); }
};

template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using GpuBytes = Owned<std::byte*, cudaFree>;
// Of the host's, but the GPU can copy to and from them while the host does something else.
using PinnedBytes = Owned<std::byte*, cudaFreeHost>;

Stream make_stream();
Event make_event();
GpuBytes gpu_bytes(std::size_t count);
PinnedBytes pinned_bytes(std::size_t count);

std::size_t free_gpu_bytes();

}  // namespace tamis::cuda

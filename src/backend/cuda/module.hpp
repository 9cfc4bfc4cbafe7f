// The way into the CUDA back end. It is a module, so that a build with it also runs without NVIDIA's
// libraries.
#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace tamis::cuda {

struct Options {
  DType operand = DType::bf16;
  bool tensor_attention = false;  // where the type, head size and alignment allow it
  bool graphs = true;
};

// Whether NVIDIA's driver is installed, or TAMIS_CUDA_MODULE names a module. Quick, unlike loading the
// module.
bool worth_trying();

// On the first GPU that CUDA shows. Throws InputError if there is no module, no driver or no GPU to suit.
std::unique_ptr<Backend> load_backend(const Options& options);

}  // namespace tamis::cuda

// What the module exports. It refuses a caller of another release, and the caller owns the result.
extern "C" __attribute__((visibility("default"))) tamis::Backend* tamis_cuda_backend(
    const char* release, const tamis::cuda::Options& options);

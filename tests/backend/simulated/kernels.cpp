// The kernels' own source, compiled for the simulated GPU.
#include "backend/cuda/kernels.hpp"

#include "backend/simulated/device_code.hpp"

namespace tamis::cuda {

template <class Kernel>
const void* entry_point() {
  static constexpr simulated::Kernel kEntry{sizeof(Kernel), Kernel::kThreads, [](const void* arguments) {
                                              run(*static_cast<const Kernel*>(arguments));
                                            }};
  return &kEntry;
}

}  // namespace tamis::cuda

#define __device__
#define __forceinline__ inline
// Blocks run one after another.
#define __shared__ static
#define TAMIS_UNROLL
#include "backend/cuda/kernels/all.hpp"

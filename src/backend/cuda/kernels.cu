// The kernels, for a GPU. This file holds all the device code that the tests' simulated GPU replaces.
#include "backend/cuda/kernels.hpp"

namespace tamis::cuda {

template <class T>
__device__ T& global(T* address) {
  return *address;
}

// Two bf16 values, rounded to nearest even.
inline __device__ std::uint32_t pack(float low, float high) {
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// c += a * b, where the warp holds a as 16 x 16 and b as 16 x 8, in bf16.
inline __device__ void multiply_fragments(float (&c)[4], const std::uint32_t (&a)[4],
                                          const std::uint32_t (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// Of an 8 x 8 matrix, of which lane l holds row l / 4 from column l % 4 * 2.
inline __device__ std::uint32_t transpose_fragment(std::uint32_t pair) {
  std::uint32_t result;
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(result) : "r"(pair));
  return result;
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::kThreads) entry(const __grid_constant__ Kernel kernel) {
  run(kernel);
}

template <class Kernel>
const void* entry_point() {
  return reinterpret_cast<const void*>(&entry<Kernel>);
}

}  // namespace tamis::cuda

#define TAMIS_UNROLL _Pragma("unroll")
#include "backend/cuda/kernels/all.hpp"

// vdpbf16ps as two multiply-adds on the halves of each word, so that the bf16 path runs on any processor.
// Linked in place of multiply_bf16.cpp, it leaves the rest of the kernel as it is.
#define TAMIS_AVX512
#include "backend/cpu/multiply_avx512.hpp"

namespace tamis::cpu {
namespace {

struct DotBf16StandIn {
  static constexpr DType kOperand = DType::bf16;

  // The instruction takes the upper halves first. Each product is exact in f32.
  __attribute__((noinline)) static void multiply_add(avx512::Words& sums, const avx512::Words& left,
                                                     const avx512::Words& right) {
    using avx512::Floats;
    const Floats upper = (Floats)(left & ~0xFFFF) * (Floats)(right & ~0xFFFF);
    const Floats lower = (Floats)(left << 16) * (Floats)(right << 16);
    sums = (avx512::Words)((Floats)sums + upper + lower);
  }
};

}  // namespace

MicroKernel bf16_micro_kernel(const Processor& /*processor*/) { return {avx512::multiply<DotBf16StandIn>}; }

}  // namespace tamis::cpu

// The bf16 matmul's innermost loop. It is alone in its object file, so that a test can link another.
#include "backend/cpu/multiply_avx512.hpp"
#include "backend/cpu/multiply_neon.hpp"

namespace tamis::cpu {

#ifdef __x86_64__
TAMIS_AVX512_INSTRUCTION(DotBf16, DType::bf16, "vdpbf16ps");
#endif

MicroKernel bf16_micro_kernel([[maybe_unused]] const Processor& processor) {
#ifdef __x86_64__
  if (processor.bf16) return {avx512::multiply<DotBf16>};
#elif defined(__aarch64__)
  if (processor.bf16) return {neon::multiply_by_bfmmla};
#endif
  return {};
}

}  // namespace tamis::cpu

// The f32 matmul's innermost loop with AVX-512. kernels/matmul.hpp has the others.
#include "backend/cpu/multiply_avx512.hpp"

#ifdef __x86_64__
namespace tamis::cpu {

TAMIS_AVX512_INSTRUCTION(FusedF32, DType::f32, "vfmadd231ps");

void multiply_f32_avx512(const Strip& strip) { avx512::multiply<FusedF32>(strip); }

}  // namespace tamis::cpu
#endif

// Highway includes this file once for each instruction set, and with it the loops in kernels/.
#include "backend/cpu/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include "backend/cpu/multiply_neon.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

// For a lambda that is a loop's body.
#define TAMIS_INLINED HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace tamis::cpu::HWY_NAMESPACE {

// clang-format off
#include "backend/cpu/kernels/lanes.hpp"
#include "backend/cpu/kernels/activation.hpp"
#include "backend/cpu/kernels/elementwise.hpp"
#include "backend/cpu/kernels/normalize.hpp"
#include "backend/cpu/kernels/optimizer.hpp"
#include "backend/cpu/kernels/matmul.hpp"
#include "backend/cpu/kernels/quantize.hpp"
#include "backend/cpu/kernels/int16.hpp"
// clang-format on

const Kernels& kernels() {
  static const Kernels table = {
    hwy::TargetName(HWY_TARGET),
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    multiply_f32_avx512,
#elif HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON
    neon::multiply_f32,
#else
    multiply_f32,
#endif
    pack,
    transpose,
    finish,
    quantize_inputs,
    quantize_weights,
    column_peaks_as<Row>,
    quantize_columns,
    round_rows_to_int16,
    round_columns_to_int16,
    elementwise,
    gated_activate,
    rotate,
    column_sums,
    add_norm,
    add_norm_backward,
    softmax,
    remove_part,
    squared_norm,
    adamw
  };
  return table;
}

}  // namespace tamis::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tamis::cpu {

#if HWY_ARCH_X86_64 && (HWY_TARGETS & HWY_AVX2) && (HWY_TARGETS & HWY_AVX3)
// Highway's own dispatch needs its shared library, which spends 6 ms of every start on calibrating a timer.
const Kernels& select_kernels(Isa limit) {
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (limit == Isa::best && avx2 && avx512) return N_AVX3::kernels();
  if ((limit == Isa::best || limit == Isa::avx2) && avx2) return N_AVX2::kernels();
  return HWY_STATIC_DISPATCH(kernels)();
}
#else
HWY_EXPORT(kernels);

const Kernels& select_kernels(Isa limit) {
  return limit == Isa::best ? HWY_DYNAMIC_DISPATCH(kernels)() : HWY_STATIC_DISPATCH(kernels)();
}
#endif

}  // namespace tamis::cpu
#endif

find_package(dnnl REQUIRED CONFIG)
find_package(OpenMP REQUIRED COMPONENTS CXX)
pkg_check_modules(HWY REQUIRED IMPORTED_TARGET libhwy)

# Each is compiled alone: they are slow to compile and seldom change, and the tests replace those of AMX and bf16.
set(kernels cpu/kernels.cpp cpu/multiply_amx.cpp cpu/multiply_bf16.cpp cpu/multiply_f32.cpp cpu/multiply_int16.cpp
  cpu/multiply_int8.cpp cpu/multiply_neon.cpp)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

tamis_library(backend
  SOURCES
    conformance/gpu_cases.cpp conformance/cases.cpp conformance/operands.cpp conformance/matmul_cases.cpp
    conformance/attention_cases.cpp conformance/suite.cpp
    cpu/attention.cpp cpu/cpu_backend.cpp cpu/float_arithmetic.cpp cpu/int16_arithmetic.cpp cpu/int8_arithmetic.cpp
    cpu/matmul.cpp
    cpu/onednn.cpp cpu/panels.cpp cpu/path_matmuls.cpp cpu/relative_scores.cpp cpu/saturation.cpp ${kernels}
    reference/attention.cpp reference/reference_backend.cpp
  PUBLIC tamis_tensor
  PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX PkgConfig::HWY)

# Highway includes kernels.cpp again for each instruction set. The kernels keep vectors in arrays, which SVE does not
# allow, and the other sets left out here would lengthen the build for no gain.
set_source_files_properties(cpu/kernels.cpp PROPERTIES
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

add_subdirectory(cuda)

option(TAMIS_OPTIMISE_BACKEND "Compile the back end as in a release, whatever the build type" OFF)
if(TAMIS_OPTIMISE_BACKEND)
  target_compile_options(tamis_backend PRIVATE -O2)
endif()
# clang takes minutes to optimise the unrolled kernels once they are instrumented.
if(TAMIS_SANITIZE)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O0)
endif()
# No fuzzer reaches the kernels.
if(TAMIS_FUZZ)
  target_compile_options(tamis_backend PRIVATE -fno-sanitize=all)
endif()

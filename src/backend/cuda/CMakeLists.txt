# The CUDA module, libtamis-cuda.so, beside the program. docs/gpu.md describes it.
set(TAMIS_CUDA AUTO CACHE STRING "Build the CUDA module: ON, OFF, or AUTO for where a toolkit works")
set(TAMIS_CUDA_ARCHITECTURES "80;90" CACHE STRING "Compute capabilities to compile for; later GPUs use the last one's PTX")

target_sources(tamis_backend PRIVATE loader.cpp)
target_compile_definitions(tamis_backend PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")
target_link_libraries(tamis_backend PRIVATE ${CMAKE_DL_LIBS})

if(NOT TAMIS_CUDA OR TAMIS_FUZZ)
  return()
endif()
find_package(CUDAToolkit 12 QUIET)
set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20)
set(unusable "no CUDA toolkit of version 12 or later was found")
if(CUDAToolkit_FOUND AND TARGET CUDA::cublasLt)
  # nvcc refuses a compiler that is newer than itself, and that must not stop a build for the processor.
  execute_process(COMMAND ${nvcc} -E -x cu /dev/null OUTPUT_QUIET ERROR_VARIABLE complaint RESULT_VARIABLE status)
  set(unusable "")
  if(NOT status EQUAL 0)
    set(unusable "nvcc does not work here: ${complaint}")
  endif()
endif()
if(unusable AND TAMIS_CUDA STREQUAL "AUTO")
  message(STATUS "The CUDA module is left out: ${unusable}")
  return()
elseif(unusable)
  message(FATAL_ERROR "TAMIS_CUDA is on, but ${unusable}")
endif()

# All but the kernels. The tests link it to a simulated GPU in place of NVIDIA's libraries.
add_library(tamis_cuda_host OBJECT
  attention.cpp cuda_backend.cpp driver.cpp geometry.cpp launches.cpp matmuls.cpp queue.cpp recording.cpp)
target_include_directories(tamis_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(tamis_cuda_host PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")
target_link_libraries(tamis_cuda_host PUBLIC tamis_tensor)

# A command of our own, since CMake has no C++20 for CUDA before 3.25.2.
set(flags -O2 --expt-relaxed-constexpr -Xcompiler=-fPIC,-Wall,-Wextra,-Wno-missing-field-initializers)
foreach(capability IN LISTS TAMIS_CUDA_ARCHITECTURES)
  list(APPEND flags -gencode=arch=compute_${capability},code=sm_${capability})
endforeach()
list(GET TAMIS_CUDA_ARCHITECTURES -1 newest)
list(APPEND flags -gencode=arch=compute_${newest},code=compute_${newest})
if(TAMIS_WERROR)
  list(APPEND flags -Werror=all-warnings -Xcompiler=-Werror)
endif()
add_custom_command(OUTPUT kernels.o
  COMMAND ${nvcc} ${flags} -I${PROJECT_SOURCE_DIR}/src -MD -MF ${CMAKE_CURRENT_BINARY_DIR}/kernels.d
    -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${CMAKE_CURRENT_BINARY_DIR}/kernels.o
  DEPENDS kernels.cu DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/kernels.d
  COMMENT "Compiling the CUDA kernels" VERBATIM)

add_library(tamis_cuda MODULE ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
set_target_properties(tamis_cuda PROPERTIES
  OUTPUT_NAME tamis-cuda LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
target_link_libraries(tamis_cuda PRIVATE tamis_cuda_host CUDA::cublasLt CUDA::cudart_static)
# Its CUDA runtime is its own, whichever one PyTorch has brought into the process.
target_link_options(tamis_cuda PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
install(TARGETS tamis_cuda LIBRARY DESTINATION lib COMPONENT cuda)

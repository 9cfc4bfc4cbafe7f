# The CUDA module over a simulated GPU. TAMIS_CUDA_MODULE=build/tests/libtamis-cuda-simulated.so runs any command on it.
find_library(TAMIS_BOOST_CONTEXT boost_context REQUIRED)

# The kernels read memory as several types, as device code may.
add_library(tamis_simulated_gpu OBJECT blas.cpp kernels.cpp runtime.cpp streams.cpp threads.cpp)
target_compile_options(tamis_simulated_gpu PRIVATE -fno-strict-aliasing)
target_include_directories(tamis_simulated_gpu SYSTEM PUBLIC $<TARGET_PROPERTY:tamis_cuda_host,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(tamis_simulated_gpu PUBLIC tamis_tensor tamis_test_support ${TAMIS_BOOST_CONTEXT})
set_source_files_properties(kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(tamis_cuda_simulated MODULE)
target_link_libraries(tamis_cuda_simulated PRIVATE tamis_cuda_host tamis_simulated_gpu)
# It must call its own CUDA, whatever else the process has loaded.
target_link_options(tamis_cuda_simulated PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(tamis_cuda_simulated PROPERTIES
  OUTPUT_NAME tamis-cuda-simulated LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

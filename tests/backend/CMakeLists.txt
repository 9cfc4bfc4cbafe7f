tamis_test(backend SOURCES comparator_test.cpp conformance_test.cpp cpu_test.cpp LIBRARIES tamis_backend)

if(NOT TARGET tamis_cuda_host)
  add_test(NAME cuda.needs_the_toolkit COMMAND sh -c "exit 77")
  set_tests_properties(cuda.needs_the_toolkit PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
add_subdirectory(simulated)

# The module's own parts, linked in directly.
tamis_test(cuda SOURCES cuda_test.cpp geometry_test.cpp simulation_test.cpp
  LIBRARIES tamis_cuda_host tamis_simulated_gpu tamis_backend)
target_compile_definitions(cuda_test PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")

if(TAMIS_SANITIZE)
  return()
endif()
# What scripts/check-gpu.sh builds for a real GPU.
add_executable(tamis-gpu-simulated ${PROJECT_SOURCE_DIR}/bench/gpu/main.cpp ${PROJECT_SOURCE_DIR}/bench/gpu/workload.cpp)
target_compile_definitions(tamis-gpu-simulated PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")
target_compile_options(tamis-gpu-simulated PRIVATE -O0)
target_link_libraries(tamis-gpu-simulated PRIVATE tamis_cuda_host tamis_simulated_gpu tamis_train)
set_target_properties(tamis-gpu-simulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME cuda.standalone_program COMMAND tamis-gpu-simulated quick)

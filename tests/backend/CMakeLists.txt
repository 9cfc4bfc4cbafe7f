tamis_test(backend SOURCES comparator_test.cpp conformance_test.cpp cpu_test.cpp int16_test.cpp micro_kernel_test.cpp
  LIBRARIES tamis_backend)

# The same tests and the program again, with stand-ins for the bf16 instruction and for AMX's.
add_library(tamis_stand_ins OBJECT bf16_stand_in.cpp tiles_stand_in.cpp)
target_link_libraries(tamis_stand_ins PUBLIC tamis_backend)
set_target_properties(tamis_stand_ins PROPERTIES UNITY_BUILD OFF)
set_source_files_properties(bf16_stand_in.cpp PROPERTIES COMPILE_OPTIONS -Og)
set_source_files_properties(tiles_stand_in.cpp PROPERTIES COMPILE_OPTIONS -O2)
function(tamis_with_stand_in name original)
  add_executable(${name} $<TARGET_OBJECTS:${original}>)
  get_target_property(libraries ${original} LINK_LIBRARIES)
  target_link_libraries(${name} PRIVATE tamis_stand_ins ${libraries})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()
tamis_with_stand_in(stand_in_test backend_test)
gtest_discover_tests(stand_in_test TEST_PREFIX stand_in. TEST_FILTER "*f16*:*Int8*:Tiles.*" DISCOVERY_MODE PRE_TEST
  DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
if(NOT TAMIS_SANITIZE)
  find_package(CLI11 REQUIRED)
  find_package(tomlplusplus REQUIRED)
  tamis_with_stand_in(tamis-stand-in tamis)
endif()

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
target_link_libraries(tamis-gpu-simulated PRIVATE tamis_train ${CMAKE_DL_LIBS})
add_dependencies(tamis-gpu-simulated tamis_cuda_simulated)
set_target_properties(tamis-gpu-simulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME cuda.standalone_program COMMAND tamis-gpu-simulated quick)
set_tests_properties(cuda.standalone_program PROPERTIES ENVIRONMENT TAMIS_CUDA_MODULE=$<TARGET_FILE:tamis_cuda_simulated>)

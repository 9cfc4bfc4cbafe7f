add_library(fuzz_targets OBJECT targets.cpp)
target_link_libraries(fuzz_targets PUBLIC tamis_data tamis_model tamis_test_support)

tamis_test(fuzz SOURCES replay_test.cpp LIBRARIES fuzz_targets)
target_compile_definitions(fuzz_test PRIVATE TAMIS_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

# Compiled in every build, so that it is checked; linked only where there is a libFuzzer.
add_library(fuzz_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzz_entry PRIVATE tamis_test_support)
if(TAMIS_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

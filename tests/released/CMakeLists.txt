# A user's program sees include/ alone.
add_executable(released_program program.cpp aggregates.cpp)
target_link_libraries(released_program PRIVATE tamis_api)
target_compile_options(released_program PRIVATE -O0)
set_target_properties(released_program PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_test(NAME released.program
  COMMAND released_program ${PROJECT_SOURCE_DIR}/tests/parity/format-1 ${CMAKE_CURRENT_BINARY_DIR}/work)

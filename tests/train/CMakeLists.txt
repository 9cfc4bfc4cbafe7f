tamis_test(train
  SOURCES api_test.cpp compress_test.cpp gradients_test.cpp learning_test.cpp shortcuts_test.cpp
  LIBRARIES tamis_api tamis_compress)

if(TARGET tamis_cuda_simulated)
  target_sources(train_test PRIVATE gpu_test.cpp)
  target_compile_definitions(train_test PRIVATE TAMIS_SIMULATED_MODULE="$<TARGET_FILE:tamis_cuda_simulated>")
  add_dependencies(train_test tamis_cuda_simulated)
endif()

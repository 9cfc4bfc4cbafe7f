tamis_test(autograd SOURCES tape_test.cpp LIBRARIES tamis_autograd)

if(TARGET tamis_cuda_simulated)
  target_compile_definitions(autograd_test PRIVATE TAMIS_SIMULATED_MODULE="$<TARGET_FILE:tamis_cuda_simulated>")
  add_dependencies(autograd_test tamis_cuda_simulated)
endif()

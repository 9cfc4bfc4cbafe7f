tamis_test(cluster SOURCES cluster_test.cpp LIBRARIES tamis_cluster)

# The NCCL module's source, with stand-ins for NVIDIA's libraries.
if(TARGET tamis_nccl)
  find_package(CUDAToolkit REQUIRED)
  target_sources(cluster_test PRIVATE nccl_test.cpp ${PROJECT_SOURCE_DIR}/src/cluster/nccl_adder.cpp)
  target_include_directories(cluster_test SYSTEM PRIVATE ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(cluster_test PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")
endif()

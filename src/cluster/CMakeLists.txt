# Ranks, and the modules that connect them. docs/cluster.md describes both.
tamis_library(cluster SOURCES launch.cpp team.cpp PUBLIC tamis_tensor PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(tamis_cluster PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")

# tamis_transport(NAME SOURCE LIBRARIES...) declares libtamis-NAME.so, beside the program.
function(tamis_transport name source)
  add_library(tamis_${name} MODULE ${source})
  set_target_properties(tamis_${name} PROPERTIES
    OUTPUT_NAME tamis-${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    INSTALL_RPATH_USE_LINK_PATH ON)
  target_compile_definitions(tamis_${name} PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")
  target_link_libraries(tamis_${name} PRIVATE tamis_tensor ${ARGN})
  target_link_options(tamis_${name} PRIVATE LINKER:--exclude-libs,ALL)
  install(TARGETS tamis_${name} LIBRARY DESTINATION lib COMPONENT cluster)
endfunction()

if(TAMIS_FUZZ)
  return()
endif()
find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "The MPI module is left out: no MPI was found")
  return()
endif()
tamis_transport(mpi mpi_transport.cpp MPI::MPI_C)

find_package(CUDAToolkit 12 QUIET)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDAToolkit_FOUND AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  tamis_transport(nccl nccl_adder.cpp ${NCCL_LIBRARY} CUDA::cudart_static)
  target_include_directories(tamis_nccl SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
endif()

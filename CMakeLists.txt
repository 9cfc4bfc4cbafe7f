cmake_minimum_required(VERSION 3.22)
if(SKBUILD)
  include(cmake/Requirements.cmake)
endif()
project(tamis VERSION 0.2.0 DESCRIPTION "Fine-tunes and runs BERT-family text classifiers" LANGUAGES C CXX)

option(TAMIS_TESTS "Build the tests" ON)
option(TAMIS_PYTHON "Build the Python package; needs nanobind" OFF)
option(TAMIS_WERROR "Treat compiler warnings as errors" OFF)
option(TAMIS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TAMIS_FUZZ "Instrument for libFuzzer; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Targets.cmake)
include(cmake/Embed.cmake)

# In dependency order: a folder may use only those before it.
set(TAMIS_FOLDERS
  base tensor formats text hub data metrics tasks backend vectors autograd model infer report cluster options train compress convert api)
foreach(folder IN LISTS TAMIS_FOLDERS)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(apps/cli)
add_subdirectory(examples)
add_subdirectory(bench)
include(cmake/Install.cmake)

if(TAMIS_PYTHON)
  add_subdirectory(python)
endif()

if(TAMIS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

add_library(tamis_test_support INTERFACE)
target_include_directories(tamis_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tamis_test_support INTERFACE tamis_base)

foreach(folder IN LISTS TAMIS_FOLDERS ITEMS fuzz released server)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

# Under the sanitizers, optimising pays only where the tests spend their time.
if(TAMIS_SANITIZE)
  foreach(target tamis_tensor tamis_backend tamis_metrics tamis_simulated_gpu)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE -O1)
    endif()
  endforeach()
endif()

find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

add_library(tamis_test_support INTERFACE)
target_include_directories(tamis_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tamis_test_support INTERFACE tamis_base)

foreach(folder IN LISTS TAMIS_FOLDERS ITEMS fuzz server)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

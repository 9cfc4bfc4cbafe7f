# tamis-arrow, on the C++ libraries that pyarrow's wheel holds. It lies with them in lib/tamis.
# No sanitizer reaches into those libraries, and they are for the machine that builds.
if(TAMIS_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

set(TAMIS_ARROW_DIR "" CACHE PATH "The folder of the pyarrow package; empty: the one that `make` fetches")
set(arrow ${TAMIS_ARROW_DIR})
if(NOT arrow AND SKBUILD)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(*u.find_spec('pyarrow').submodule_search_locations)"
    OUTPUT_VARIABLE arrow OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
elseif(NOT arrow)
  execute_process(COMMAND env TAMIS_SETUP=0 ${PROJECT_SOURCE_DIR}/scripts/arrow-libraries.sh
    OUTPUT_VARIABLE arrow OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
file(GLOB libraries ${arrow}/libarrow.so.* ${arrow}/libparquet.so.*)
if(NOT arrow OR NOT libraries)
  message(NOTICE "Parquet and Arrow files are left out: scripts/arrow-libraries.sh has not fetched their libraries")
  return()
endif()

add_executable(tamis_arrow arrow_cells.cpp arrow_main.cpp arrow_reading.cpp arrow_writing.cpp)
set(folder ${PROJECT_BINARY_DIR}/lib/tamis)
set_target_properties(tamis_arrow PROPERTIES
  OUTPUT_NAME tamis-arrow RUNTIME_OUTPUT_DIRECTORY ${folder} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
target_compile_definitions(tamis_arrow PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")
target_include_directories(tamis_arrow PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tamis_arrow SYSTEM PRIVATE ${arrow}/include)
target_link_libraries(tamis_arrow PRIVATE nlohmann_json::nlohmann_json ${libraries})
file(MAKE_DIRECTORY ${folder})
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  file(CREATE_LINK ${library} ${folder}/${name} SYMBOLIC)
endforeach()

file(GLOB notices ${arrow}-*.dist-info/licenses/*.txt)
if(SKBUILD)
  install(PROGRAMS $<TARGET_FILE:tamis_arrow> ${libraries} DESTINATION tamis/lib/tamis COMPONENT python)
  install(FILES ${notices} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party/arrow COMPONENT python)
elseif(PROJECT_IS_TOP_LEVEL)
  install(TARGETS tamis_arrow RUNTIME DESTINATION lib/tamis COMPONENT tamis)
  install(FILES ${libraries} DESTINATION lib/tamis COMPONENT tamis)
  install(FILES ${notices} DESTINATION share/doc/tamis/third-party/arrow COMPONENT tamis)
endif()

# The Python package. It can be imported from python/ in the build folder; a wheel takes the component "python".
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tamis)
nanobind_add_module(tamis_python NB_SUPPRESS_WARNINGS NB_DOMAIN tamis
  bindings/keywords.cpp bindings/module.cpp bindings/results.cpp)
set_target_properties(tamis_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(tamis_python PRIVATE tamis_api)
# Nothing of the engine may be seen by the other modules in the process, or be replaced by theirs.
target_link_options(tamis_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(tamis_python tamis)
# The estimators' parameters come from the table of options, as source that a type checker can read.
add_custom_command(TARGET tamis_python POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${package}
    ${Python_EXECUTABLE} -c "print(__import__('_core').parameters_source(), end='')" > ${package}/_parameters.py
  BYPRODUCTS ${package}/_parameters.py VERBATIM)

# nanobind's own sources are not ours to lint.
get_directory_property(others BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM others tamis_python)
set_target_properties(${others} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(target IN LISTS others)
  target_compile_options(${target} PRIVATE -w)
endforeach()

file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tamis ${package}/bin/tamis SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tamis
  tamis/*.py tamis/*.pyi tamis/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tamis/${source} ${package}/${source} SYMBOLIC)
endforeach()

install(TARGETS tamis_python LIBRARY DESTINATION tamis COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${package}/_parameters.py DESTINATION tamis COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS tamis RUNTIME DESTINATION tamis/bin COMPONENT python EXCLUDE_FROM_ALL)

if(SKBUILD)
  set(notices ${SKBUILD_METADATA_DIR}/licenses/third-party)
  tamis_install_notices(${notices} COMPONENT python EXCLUDE_FROM_ALL)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "from importlib.metadata import distribution as d; print(d('nanobind').read_text('licenses/LICENSE'))"
    OUTPUT_FILE ${CMAKE_CURRENT_BINARY_DIR}/nanobind.txt COMMAND_ERROR_IS_FATAL ANY)
  # nanobind brings robin-map, whose licence is its header's first comment.
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} licence)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${licence}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/nanobind.txt ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt
    DESTINATION ${notices} COMPONENT python EXCLUDE_FROM_ALL)
endif()

# What `cmake --install` and the .deb hold: the program, libtamis with its headers and CMake package, and the docs.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The notices of the libraries whose headers are compiled in, where the system keeps them as Debian does.
function(tamis_install_notices destination)
  foreach(package libcli11-dev libfmt-dev libhwy-dev libprotozero-dev libsimdjson-dev libtomlplusplus-dev
                  nlohmann-json3-dev)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${destination} RENAME ${package}.txt OPTIONAL ${ARGN})
  endforeach()
endfunction()

# A project that adds this one as a subdirectory installs none of it.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_library(tamis::tamis ALIAS tamis_api)
  return()
endif()

# Shared, so that a program which uses it needs none of the -dev packages. Nothing is compiled again.
add_library(tamis_shared SHARED)
foreach(folder IN LISTS TAMIS_FOLDERS)
  target_sources(tamis_shared PRIVATE $<TARGET_OBJECTS:tamis_${folder}>)
endforeach()
target_link_libraries(tamis_shared PRIVATE tamis_api)
target_link_options(tamis_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/libtamis.map)
target_compile_features(tamis_shared INTERFACE cxx_std_20)
set_target_properties(tamis_shared PROPERTIES
  LINKER_LANGUAGE CXX OUTPUT_NAME tamis EXPORT_NAME tamis LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tamis)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tamis)
install(TARGETS tamis)
install(TARGETS tamis_shared EXPORT tamis INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tamis TYPE INCLUDE)
install(EXPORT tamis NAMESPACE tamis:: FILE tamis-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tamis-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tamis-config-version.cmake DESTINATION ${package_folder})

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES apps/cli/completions/tamis.bash DESTINATION ${share}/bash-completion/completions RENAME tamis)
install(FILES apps/cli/completions/tamis.zsh DESTINATION ${share}/zsh/vendor-completions RENAME _tamis)
install(FILES apps/cli/completions/tamis.fish DESTINATION ${share}/fish/vendor_completions.d)
install(DIRECTORY recipes DESTINATION ${share}/tamis)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
tamis_install_notices(${CMAKE_INSTALL_DOCDIR}/third-party)

# Only that component, so that no optional module brings its libraries among the dependencies.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} tamis tamis /)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tamis project")
set(CPACK_PACKAGE_DESCRIPTION "The tamis program, and the C++ library with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, python3-openpyxl")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)

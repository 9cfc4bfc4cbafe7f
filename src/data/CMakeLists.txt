find_package(Iconv REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(DATA_UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_library(TAMIS_CSV_LIBRARY csv REQUIRED)
find_path(TAMIS_CSV_INCLUDE csv.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tamis_library(data
  SOURCES ${sources}
  PUBLIC tamis_base
  PRIVATE Iconv::Iconv simdjson::simdjson ZLIB::ZLIB PkgConfig::DATA_UTF8PROC ${TAMIS_CSV_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(tamis_data SYSTEM PRIVATE ${TAMIS_CSV_INCLUDE})

# Debian's openpyxl is for the system's Python. A wheel's is for that of its environment.
if(SKBUILD OR NOT EXISTS /etc/debian_version)
  set(python python3)
else()
  set(python /usr/bin/python3)
endif()
target_compile_definitions(tamis_data PRIVATE TAMIS_VERSION="${PROJECT_VERSION}" TAMIS_WORKBOOK_PYTHON="${python}")
tamis_embed(tamis_data data/workbook_script.hpp tamis::data ${CMAKE_CURRENT_SOURCE_DIR}/workers/workbook.py)
add_subdirectory(workers)

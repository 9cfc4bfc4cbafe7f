find_package(Iconv REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(DATA_UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_library(TAMIS_CSV_LIBRARY csv REQUIRED)
find_path(TAMIS_CSV_INCLUDE csv.h REQUIRED)

tamis_library(data
  PUBLIC tamis_base
  PRIVATE Iconv::Iconv simdjson::simdjson ZLIB::ZLIB PkgConfig::DATA_UTF8PROC ${TAMIS_CSV_LIBRARY})
target_include_directories(tamis_data SYSTEM PRIVATE ${TAMIS_CSV_INCLUDE})

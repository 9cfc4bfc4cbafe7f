find_package(Iconv REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(DATA_UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_library(TAMIS_CSV_LIBRARY csv REQUIRED)
find_path(TAMIS_CSV_INCLUDE csv.h REQUIRED)

tamis_library(data
  SOURCES
    byte_source.cpp columns.cpp dataset.cpp delimited_table.cpp file_kind.cpp input.cpp
    json_row.cpp json_table.cpp label_cells.cpp label_kind.cpp labels.cpp language.cpp layout.cpp
    layout_sample.cpp line_table.cpp memory_table.cpp row_parser.cpp spelling.cpp split.cpp table.cpp
    text_columns.cpp text_source.cpp
  PUBLIC tamis_base
  PRIVATE Iconv::Iconv simdjson::simdjson ZLIB::ZLIB PkgConfig::DATA_UTF8PROC ${TAMIS_CSV_LIBRARY})
target_include_directories(tamis_data SYSTEM PRIVATE ${TAMIS_CSV_INCLUDE})

find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(simdjson REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

tamis_library(text
  SOURCES added_tokens.cpp bpe.cpp build_frames.cpp build_pipeline.cpp charsmap.cpp fitting.cpp folder_settings.cpp
    frame.cpp json_tables.cpp normalizers.cpp older_files.cpp
    pipeline.cpp read_definition.cpp sentencepiece.cpp splitter.cpp
    tables.cpp tokenizer.cpp unicode.cpp unigram.cpp vocabulary.cpp wordpiece.cpp write_definition.cpp
  PUBLIC tamis_base
  PRIVATE tamis_formats OpenSSL::Crypto PkgConfig::utf8proc simdjson::simdjson)

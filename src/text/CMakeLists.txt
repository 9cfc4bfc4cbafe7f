find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(simdjson REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

tamis_library(text PUBLIC tamis_base PRIVATE tamis_formats OpenSSL::Crypto PkgConfig::utf8proc simdjson::simdjson)

pkg_check_modules(ARCHIVES REQUIRED IMPORTED_TARGET libzip snappy libisal zlib)

tamis_library(formats PUBLIC tamis_tensor PRIVATE PkgConfig::ARCHIVES)

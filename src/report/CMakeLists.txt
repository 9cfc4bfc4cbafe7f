find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)

tamis_library(report PUBLIC tamis_infer PRIVATE OpenSSL::Crypto ZLIB::ZLIB)

file(GLOB pages CONFIGURE_DEPENDS pages/*)
tamis_embed(tamis_report report/pages.hpp tamis::report ${pages})

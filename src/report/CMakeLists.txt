find_package(OpenSSL REQUIRED COMPONENTS Crypto)

tamis_library(report PUBLIC tamis_infer PRIVATE OpenSSL::Crypto)

file(GLOB pages CONFIGURE_DEPENDS pages/*)
tamis_embed(tamis_report report/pages.hpp tamis::report ${pages})

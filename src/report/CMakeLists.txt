find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)

tamis_library(report
  SOURCES
    attention_page.cpp explanation_page.cpp model_card.cpp page.cpp report.cpp report_log.cpp report_rows.cpp
    report_seal.cpp
  PUBLIC tamis_infer
  PRIVATE OpenSSL::Crypto ZLIB::ZLIB)

file(GLOB pages CONFIGURE_DEPENDS pages/*)
tamis_embed(tamis_report report/pages.hpp tamis::report ${pages})

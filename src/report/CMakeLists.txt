tamis_library(report
  SOURCES page.cpp
  PUBLIC tamis_infer)

file(GLOB pages CONFIGURE_DEPENDS pages/*)
tamis_embed(tamis_report report/pages.hpp tamis::report ${pages})

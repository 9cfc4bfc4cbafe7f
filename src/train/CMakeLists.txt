find_package(ZLIB REQUIRED)

tamis_library(train PUBLIC tamis_cluster tamis_options tamis_report PRIVATE ZLIB::ZLIB)

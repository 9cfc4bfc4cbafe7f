find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

tamis_library(hub PUBLIC tamis_base PRIVATE tamis_formats CURL::libcurl OpenSSL::Crypto)
target_compile_definitions(tamis_hub PRIVATE TAMIS_VERSION="${PROJECT_VERSION}")

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

add_library(tamis_service STATIC batcher.cpp call.cpp fields.cpp fitting.cpp metrics.cpp page.cpp reloader.cpp
  replies.cpp routes.cpp scoring.cpp served.cpp service.cpp vector_call.cpp vector_replies.cpp work.cpp)
target_include_directories(tamis_service PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(tamis_service
  PUBLIC tamis_api Threads::Threads
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto)

# Beast is slow to compile, so it has a target of its own.
add_library(tamis_server STATIC http.cpp)
target_link_libraries(tamis_server PUBLIC tamis_service PRIVATE Boost::headers fmt::fmt)

set(shared frame.html base.css base.js highlight.css highlight.js entities.css entities.js)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/src/report/pages/)
file(GLOB own CONFIGURE_DEPENDS pages/*)
tamis_embed(tamis_service server/pages.hpp tamis::server ${shared} ${own})

find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

add_subdirectory(../server ${PROJECT_BINARY_DIR}/apps/server)

add_executable(tamis
  arguments.cpp
  attention.cpp
  audit.cpp
  calibrate.cpp
  comparison.cpp
  completion.cpp
  console.cpp
  convert.cpp
  distill.cpp
  embed.cpp
  entities.cpp
  escape.cpp
  eval.cpp
  explain.cpp
  flags.cpp
  info.cpp
  json.cpp
  layout.cpp
  main.cpp
  metric_tables.cpp
  output.cpp
  predict.cpp
  quantize.cpp
  pairing.cpp
  recipe.cpp
  row_writer.cpp
  rows.cpp
  select.cpp
  selftest.cpp
  serve.cpp
  signals.cpp
  tokenize.cpp
  train.cpp
  training.cpp
  zero_shot.cpp)
target_link_libraries(tamis PRIVATE
  tamis_api tamis_server CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus
  ${ZLIB_LIBRARIES})
target_include_directories(tamis SYSTEM PRIVATE ${ZLIB_INCLUDE_DIRS})
if(TARGET tamis_arrow)
  add_dependencies(tamis tamis_arrow)
endif()

file(GLOB scripts completions/*)
tamis_embed(tamis cli/completions.hpp tamis::cli ${scripts})

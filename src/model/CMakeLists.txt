tamis_library(model
  SOURCES
    config.cpp family.cpp families/bert.cpp families/distilbert.cpp families/roberta.cpp int8_weights.cpp
    network.cpp post_norm_encoder.cpp settings.cpp source.cpp tensor_table.cpp weights.cpp
  PUBLIC tamis_autograd tamis_formats tamis_text
  PRIVATE tamis_hub)

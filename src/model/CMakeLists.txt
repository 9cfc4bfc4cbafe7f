tamis_library(model
  SOURCES
    config.cpp family.cpp families/bert.cpp families/distilbert.cpp families/roberta.cpp int8_weights.cpp
    layouts.cpp layouts/fairseq.cpp layouts/tensorflow.cpp
    network.cpp post_norm_encoder.cpp settings.cpp source.cpp tensor_table.cpp weights.cpp
  PUBLIC tamis_autograd tamis_formats tamis_hub tamis_tasks tamis_text)

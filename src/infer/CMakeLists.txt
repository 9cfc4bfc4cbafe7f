tamis_library(infer
  SOURCES
    attention.cpp evaluation.cpp explanation.cpp opened_model.cpp quantization.cpp scoring.cpp token_rows.cpp words.cpp
  PUBLIC tamis_model)

tamis_library(infer
  SOURCES evaluation.cpp opened_model.cpp quantization.cpp scoring.cpp token_rows.cpp
  PUBLIC tamis_data tamis_metrics tamis_model)

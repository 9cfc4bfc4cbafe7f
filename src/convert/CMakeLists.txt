tamis_library(convert
  SOURCES answers.cpp convert.cpp onnx_export.cpp onnx_graph.cpp onnx_interpreter.cpp onnx_operators.cpp writers.cpp
  PUBLIC tamis_infer)

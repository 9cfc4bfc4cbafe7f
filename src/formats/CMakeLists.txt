tamis_library(formats SOURCES safetensors.cpp safetensors_header.cpp PUBLIC tamis_tensor)

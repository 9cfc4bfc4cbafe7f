tamis_test(formats SOURCES safetensors_test.cpp LIBRARIES tamis_formats)

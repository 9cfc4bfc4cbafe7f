tamis_test(formats SOURCES layout_test.cpp safetensors_test.cpp LIBRARIES tamis_formats)

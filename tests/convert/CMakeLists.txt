tamis_test(convert SOURCES convert_test.cpp LIBRARIES tamis_convert)

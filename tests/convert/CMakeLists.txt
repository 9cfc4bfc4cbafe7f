tamis_test(convert SOURCES convert_test.cpp family_test.cpp pre_norm_family.cpp LIBRARIES tamis_convert)

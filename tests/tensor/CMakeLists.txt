tamis_test(tensor SOURCES tensor_test.cpp LIBRARIES tamis_tensor)

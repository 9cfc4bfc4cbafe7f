tamis_test(base SOURCES files_test.cpp limits_test.cpp message_test.cpp stored_test.cpp thread_pool_test.cpp LIBRARIES tamis_base)

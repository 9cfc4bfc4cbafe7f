tamis_test(backend SOURCES comparator_test.cpp conformance_test.cpp cpu_test.cpp LIBRARIES tamis_backend)

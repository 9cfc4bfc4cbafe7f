find_package(ZLIB REQUIRED)

tamis_test(data
  SOURCES columns_test.cpp delimited_test.cpp exports_test.cpp input_test.cpp json_test.cpp memory_test.cpp split_test.cpp
  LIBRARIES tamis_tasks ZLIB::ZLIB)

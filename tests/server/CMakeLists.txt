tamis_test(server
  SOURCES batcher_test.cpp http_test.cpp swapping_test.cpp
  LIBRARIES tamis_server tamis_model)

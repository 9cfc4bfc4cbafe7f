tamis_test(server
  SOURCES batcher_test.cpp
  LIBRARIES tamis_service tamis_model)

tamis_test(train
  SOURCES api_test.cpp compress_test.cpp gradients_test.cpp shortcuts_test.cpp
  LIBRARIES tamis_api tamis_train)

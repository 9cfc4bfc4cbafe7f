tamis_test(options SOURCES identity_test.cpp table_test.cpp LIBRARIES tamis_api tamis_train)

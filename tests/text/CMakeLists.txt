tamis_test(text
  SOURCES encode_test.cpp files_test.cpp fit_test.cpp properties_test.cpp
  LIBRARIES tamis_text)

tamis_test(text
  SOURCES characters_test.cpp covering_test.cpp encode_test.cpp files_test.cpp fit_test.cpp properties_test.cpp
  LIBRARIES tamis_text)

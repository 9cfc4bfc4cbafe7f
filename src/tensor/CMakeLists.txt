tamis_library(tensor SOURCES dtype.cpp PUBLIC tamis_base)

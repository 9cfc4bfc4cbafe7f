tamis_library(options SOURCES table.cpp PRIVATE tamis_model)

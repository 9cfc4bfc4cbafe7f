tamis_library(compress SOURCES comparison.cpp distill.cpp quantize.cpp PUBLIC tamis_train)

tamis_library(tensor SOURCES arena.cpp dtype.cpp packed_batch.cpp PUBLIC tamis_base)

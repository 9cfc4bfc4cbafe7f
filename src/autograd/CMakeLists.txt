tamis_library(autograd SOURCES embedding.cpp functions.cpp replay.cpp tape.cpp PUBLIC tamis_backend)

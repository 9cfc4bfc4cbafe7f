tamis_library(autograd SOURCES functions.cpp replay.cpp tape.cpp PUBLIC tamis_backend)

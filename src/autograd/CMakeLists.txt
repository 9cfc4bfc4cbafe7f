tamis_library(autograd SOURCES functions.cpp tape.cpp PUBLIC tamis_backend)

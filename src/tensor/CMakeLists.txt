tamis_library(tensor PUBLIC tamis_base)

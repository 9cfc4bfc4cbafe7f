tamis_library(vectors PUBLIC tamis_backend)

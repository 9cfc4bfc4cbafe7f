tamis_library(autograd PUBLIC tamis_backend)

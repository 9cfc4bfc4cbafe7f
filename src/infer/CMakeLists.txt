tamis_library(infer PUBLIC tamis_model)

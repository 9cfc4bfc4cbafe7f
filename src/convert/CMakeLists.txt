tamis_library(convert PUBLIC tamis_infer)

tamis_library(options PRIVATE tamis_model)

tamis_library(metrics PUBLIC tamis_data)

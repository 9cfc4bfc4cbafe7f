tamis_library(compress PUBLIC tamis_train)

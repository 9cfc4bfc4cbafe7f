tamis_library(tasks PUBLIC tamis_data tamis_metrics)

tamis_library(metrics SOURCES calibration.cpp classification.cpp curves.cpp intervals.cpp ranking.cpp PUBLIC tamis_base)

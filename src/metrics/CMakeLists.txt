tamis_library(metrics
  SOURCES
    calibration.cpp classification.cpp cross_entropy.cpp curves.cpp decision.cpp intervals.cpp measure.cpp
    ranking.cpp regression.cpp
  PUBLIC tamis_base)

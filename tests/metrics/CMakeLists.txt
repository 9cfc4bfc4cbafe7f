tamis_test(metrics
  SOURCES calibration_test.cpp intervals_test.cpp measure_test.cpp
  LIBRARIES tamis_metrics)

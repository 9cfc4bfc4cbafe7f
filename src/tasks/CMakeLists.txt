file(GLOB kinds CONFIGURE_DEPENDS kinds/*.cpp)
tamis_library(tasks
  SOURCES class_weights.cpp classification.cpp columns.cpp labels.cpp measure.cpp registry.cpp ${kinds}
  PUBLIC tamis_data tamis_metrics)

tamis_test(tasks
  SOURCES calibration_test.cpp intervals_test.cpp kinds_test.cpp label_notations_test.cpp labels_test.cpp measure_test.cpp
    tagged_rows_test.cpp tags_test.cpp
  LIBRARIES tamis_tasks)
target_compile_definitions(tasks_test PRIVATE TAMIS_SOURCE="${PROJECT_SOURCE_DIR}")

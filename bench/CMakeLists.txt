if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_executable(tamis-peak peak.cpp)
  target_link_libraries(tamis-peak PRIVATE Threads::Threads)
endif()

tamis_library(base
  SOURCES cgroup.cpp cores.cpp errors.cpp files.cpp json.cpp memory.cpp staged_folder.cpp thread_pool.cpp
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)

find_package(ZLIB REQUIRED)

tamis_library(train
  SOURCES
    audit.cpp description.cpp
    gradients.cpp identity.cpp job.cpp learner.cpp optimizer.cpp output_folder.cpp plan.cpp
    reducer.cpp run.cpp shared_gradients.cpp shortcuts.cpp state.cpp teamwork.cpp trainer.cpp
  PUBLIC tamis_cluster tamis_options tamis_report
  PRIVATE ZLIB::ZLIB)

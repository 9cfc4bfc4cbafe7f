find_package(ZLIB REQUIRED)

tamis_library(train
  SOURCES
    audit.cpp description.cpp
    gradients.cpp identity.cpp job.cpp learner.cpp loss.cpp optimizer.cpp output_folder.cpp plan.cpp record.cpp
    run.cpp shortcuts.cpp state.cpp trainer.cpp
  PUBLIC tamis_report
  PRIVATE ZLIB::ZLIB)

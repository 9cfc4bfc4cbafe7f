// A run's log.jsonl, which docs/formats.md describes: writing it, reading it back, and its curves.
#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "tamis/observer.hpp"

namespace tamis::report {

struct Log {
  std::string lines;   // of the steps and validations
  std::string metric;  // that picks the best model
  std::int64_t step = 0;
  std::int64_t best_step = 0;
  std::int64_t tokens = 0;
  double seconds = 0;
  double loss = 0;
  bool ended = false;  // the report and the model card have been written
};

// `loss` is that of the step's own batch.
std::string step_line(const TrainProgress& progress, double loss);
std::string validation_line(const Validation& validation);

std::string log_text(const Log& log);

// Unset unless the folder has a log as Tamis wrote it. Another may be about an earlier model.
std::optional<Log> read_log(const fs::path& folder);

// For the page: a few hundred points however long the run was. Null if there is no step to draw.
Json log_curves(const Log& log);

}  // namespace tamis::report

// Teaching a classifier when to give no answer.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tamis/metrics.hpp"
#include "tamis/model.hpp"
#include "tamis/options.hpp"

namespace tamis {

struct CalibrateOptions {
  std::string model;
  // Rows that it was not trained on. One whose label it lacks is out of scope: any answer to it is wrong.
  std::filesystem::path valid;
  std::filesystem::path out;  // may be the model's own folder
  // Of the answered rows, at the low end of its 95% interval. With several labels, each one's precision.
  double accuracy = 0;
  // The texts that it was trained on. They join those of `valid` as the ones that it knows.
  std::vector<std::filesystem::path> data;
  // The share of the rows of `valid` that may be turned away as too unlike those. 0: no text ever is.
  double unfamiliar = 0.05;
  TableOptions table;
  LoadOptions load;  // its observer hears of the whole run
};

struct CalibrateResult {
  AbstentionInfo abstention;
  std::vector<float> thresholds;  // with several labels
  Evaluation validation;
};

// Writes nothing if no threshold reaches the accuracy.
CalibrateResult calibrate(const CalibrateOptions& options);

}  // namespace tamis

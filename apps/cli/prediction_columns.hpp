// Which columns a table of predictions has, and what goes in them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tamis/model.hpp"

namespace tamis::cli {

enum class Columns {
  automatic,  // scores where the training file had a column of 0 and 1 for each, else both
  label,      // the decision, in the training file's own layout
  scores,
  both,
};

struct PredictionColumn {
  std::string name;
  std::function<std::string(const Prediction&)> cell;
};

// The columns refer to `model`, which must outlive them.
std::vector<PredictionColumn> prediction_columns(const ModelInfo& model, Columns choice, bool logits);

}  // namespace tamis::cli

// What any kind of classifier makes of some rows, and the predictions that follow.
#pragma once

#include <vector>

#include "model/settings.hpp"
#include "tamis/model.hpp"

namespace tamis::infer {

struct Outputs {
  std::vector<float> logits;  // [rows, outputs]
  std::vector<bool> truncated;
  std::vector<bool> handed_on;  // empty unless it is a cascade
  std::vector<float> novelty;   // empty unless it knows texts

  std::size_t size() const { return truncated.size(); }
  Outputs subset(std::span<const std::size_t> rows) const;

  // By the temperature, the thresholds and the abstention of `settings`.
  Prediction prediction(std::size_t row, const model::Settings& settings) const;
};

}  // namespace tamis::infer

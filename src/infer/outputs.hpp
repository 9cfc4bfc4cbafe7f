// What any kind of classifier makes of some rows, and the predictions that follow.
#pragma once

#include <vector>

#include "base/stored.hpp"
#include "model/settings.hpp"
#include "tamis/model.hpp"

namespace tamis::infer {

struct Outputs {
  Stored<float> logits;  // [rows, outputs]
  std::vector<bool> truncated;
  std::vector<bool> handed_on;  // empty unless it is a cascade
  Stored<float> novelty;        // empty unless it knows texts

  std::size_t size() const { return truncated.size(); }
  std::span<const float> logits_of(std::size_t row) const {
    const std::size_t width = logits.size() / size();
    return logits.view(row * width, width);
  }
  Outputs subset(const RowList& rows) const;

  // By the temperature, the thresholds and the abstention of `settings`.
  Prediction prediction(std::size_t row, const model::Settings& settings) const;
};

}  // namespace tamis::infer

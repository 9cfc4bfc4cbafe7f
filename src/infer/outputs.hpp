// What any kind of classifier makes of some rows, and the predictions that follow.
#pragma once

#include <vector>

#include "base/stored.hpp"
#include "model/settings.hpp"
#include "tamis/model.hpp"

namespace tamis::infer {

struct Outputs {
  Stored<float> logits;  // [rows or words, outputs]
  std::vector<bool> truncated;
  std::vector<bool> handed_on;  // empty unless it is a cascade
  Stored<float> novelty;        // empty unless it knows texts
  Ragged<Word> words;           // empty unless it is a tagger

  std::size_t size() const { return truncated.size(); }
  std::span<const float> logits_of(std::size_t row) const {
    const std::size_t width = logits.size() / size();
    return logits.view(row * width, width);
  }
  Outputs subset(const RowList& rows) const;

  // By the temperature, the thresholds and the abstention of `settings`. A tagger's entities need the `text`.
  Prediction prediction(std::size_t row, const model::Settings& settings, std::string_view text = {}) const;
};

}  // namespace tamis::infer

// What --fast leaves out: most rows that the model already gets right, and the lower layers late in the run.
#pragma once

#include <span>
#include <vector>

#include "infer/token_rows.hpp"
#include "model/network.hpp"

namespace tamis::training {

// The rows of so many steps are scored at once, which pays for rounding the weights.
inline constexpr Index kForecastSteps = 8;

// Scores rows with a copy in int8 of the weights as they are now.
class Forecaster {
 public:
  Forecaster(model::Network& network, Tape& tape);

  std::vector<float> logits(const infer::TokenRows& rows);

 private:
  model::Network& network_;
  Tape& tape_;
  std::vector<Int8Weight> copies_;
};

// Picks among a batch's rows by the size of their gradients, and always at least one. A row at least as large
// as `typical` is sure to be picked. Returns 0 for a row that is left out, and for the others one over their
// chance, so that the expected gradient is the whole batch's.
std::vector<float> sample_rows(std::span<const double> sizes, double typical, RandomKey key);

// Levels below this one rest during the step that follows `steps_taken`; see model::Section.
Index lowest_learning_level(Index steps_taken, Index steps, Index layers);

}  // namespace tamis::training

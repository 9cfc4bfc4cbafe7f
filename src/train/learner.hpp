// A network in training, with its optimiser and the order in which it meets the rows.
#pragma once

#include "train/gradients.hpp"
#include "train/job.hpp"
#include "train/optimizer.hpp"
#include "train/shortcuts.hpp"

namespace tamis::training {

class Learner {
 public:
  // Refuses a run that would not fit in memory, before it takes any.
  Learner(const Job& job, Backend& backend);

  // Takes the step that follows `steps_taken`: all that it does follows from that number, the seed and the
  // weights. A loss or gradient that is not finite is returned as NaN, and changes no weight.
  // With --fast, `forecast` carries the logits of the coming rows from step to step.
  GradientComputer::Result step(Index steps_taken, std::vector<float>* forecast = nullptr);

  std::vector<float> logits(const infer::TokenRows& rows);

  const model::Network& network() const { return network_; }
  const Optimizer& optimizer() const { return optimizer_; }

 private:
  std::span<const std::size_t> rows_of_step(Index step);
  std::vector<float> pick_rows(Index step, std::vector<float>& forecast);

  const Job& job_;
  model::Network network_;
  Optimizer optimizer_;
  Tape tape_;
  GradientComputer gradients_;
  std::optional<Forecaster> forecaster_;
  // The rows that the forecast covers, and where each step's rows start among them.
  std::vector<std::size_t> coming_;
  std::vector<std::size_t> coming_starts_;
  std::vector<std::size_t> order_;
  Index epoch_of_order_ = -1;
};

}  // namespace tamis::training

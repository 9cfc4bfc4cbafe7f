// A network in training, with its optimiser and the order in which it meets the rows.
#pragma once

#include "train/gradients.hpp"
#include "train/job.hpp"
#include "train/optimizer.hpp"

namespace tamis::training {

// The most tokens in one pass: as the user chose, or as suits the device.
Index token_budget(const Job& job, Backend& backend);

class Learner {
 public:
  // Refuses a run that would not fit in memory, before it takes any.
  Learner(const Job& job, Backend& backend);

  // Takes the step that follows `steps_taken`: all that it does follows from that number, the seed and the
  // weights. A loss or gradient that is not finite is returned as NaN, and changes no weight.
  // With --fast, `typical_size` carries that of the rows' gradients from step to step.
  GradientComputer::Result step(Index steps_taken, float* typical_size = nullptr);

  Stored<float> logits(const infer::TokenRows& rows);
  // [rows, hidden size]: what the output layer reads.
  std::vector<float> head_inputs(const infer::TokenRows& rows);

  const model::Network& network() const { return network_; }
  const Optimizer& optimizer() const { return optimizer_; }
  Index bytes_sent_a_step() const { return reducer_ ? reducer_->bytes_sent_a_step() : 0; }

 private:
  std::span<const std::size_t> rows_of_step(Index step);

  const Job& job_;
  model::Network network_;
  Optimizer optimizer_;
  Tape tape_;
  GradientComputer gradients_;
  std::optional<Reducer> reducer_;
  std::vector<std::size_t> order_;
  Index epoch_of_order_ = -1;
};

}  // namespace tamis::training

// The gradient of one batch's loss, accumulated over as many passes as the token budget needs.
#pragma once

#include <span>
#include <vector>

#include "infer/evaluation.hpp"
#include "model/network.hpp"
#include "train/loss.hpp"

namespace tamis::training {

class GradientComputer {
 public:
  GradientComputer(const model::Network& network, Tape& tape, const infer::LabelledRows& rows, Loss loss,
                   Index token_budget);

  struct Result {
    double loss = 0;
    Index tokens = 0;
  };

  // Leaves the gradient in the network's parameters. A row's dropout follows from `key` and its number.
  // `weights`, if given, multiply the rows' losses, and a row that weighs nothing is not computed.
  Result compute(std::span<const std::size_t> rows, RandomKey key, std::span<const float> weights = {});

  // The norm of the derivative of a row's loss by its logits.
  double gradient_size(std::size_t row, std::span<const float> logits);

 private:
  struct Picked {
    std::size_t row;
    double scale;  // of its loss
  };

  double run_pass(std::span<const Picked> rows, RandomKey key, bool accumulate);

  const model::Network& network_;
  Tape& tape_;
  const infer::LabelledRows& rows_;
  Loss loss_;
  Index token_budget_;
  std::vector<Picked> picked_;
  PackedBatch batch_;
  std::vector<float> row_logits_;
  std::vector<float> row_gradient_;
};

}  // namespace tamis::training

// AdamW with gradient clipping, over a network's trainable tensors.
#pragma once

#include <vector>

#include "model/network.hpp"

namespace tamis::training {

class Optimizer {
 public:
  struct Entry {
    model::TensorEntry* tensor;
    Matrix first_moment;
    Matrix second_moment;
  };

  // `clip` is the largest gradient norm, or 0. Biases and LayerNorm are not decayed.
  Optimizer(model::Network& network, Backend& backend, double weight_decay, double clip);

  // `step` counts from 1. Returns false, with nothing changed, if clipping meets a gradient that is not
  // finite.
  bool update(Index step, double learning_rate);

  bool weights_are_finite() const;

  // After the weights have been overwritten from outside.
  void refresh_operand_copies() const;

  Backend& backend() const { return backend_; }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  Backend& backend_;
  double weight_decay_;
  double clip_;
  std::vector<Entry> entries_;
  std::vector<Matrix> values_;
  std::vector<Matrix> gradients_;
  std::vector<op::AdamW> updates_;
};

}  // namespace tamis::training

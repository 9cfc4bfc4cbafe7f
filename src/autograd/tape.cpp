#include "autograd/tape.hpp"

#include <algorithm>

namespace tamis {

void Tape::begin(bool training) {
  clear();
  sites_ = 0;
  recording_ = training_ = training;
}

void Tape::begin_explaining() {
  begin(/*training=*/false);
  recording_ = true;
}

// Each node goes as soon as it has run, so the gradients take the place of the activations.
void Tape::backward(const Tensor& output, Buffer gradient, bool accumulate) {
  accumulating_ = accumulate;
  add_gradient(output.slot, std::move(gradient));
  for (; !nodes_.empty(); drop_last()) {
    Node& node = *nodes_.back();
    if (!node.gradient) continue;
    if (node.slope)
      backend_.elementwise({.input = node.gradient, .multiplier = node.slope, .output = node.gradient});
    node.step_back(node.gradient);
  }
  backend_.submit();
}

int Tape::read(const Tensor& input) {
  if (input.slot != Tensor::kConstant) ++nodes_[input.slot]->readers;
  return input.slot;
}

bool Tape::wants(std::initializer_list<int> slots, bool trainable) const {
  return recording_ &&
         (trainable || std::ranges::any_of(slots, [](int slot) { return slot != Tensor::kConstant; }));
}

void Tape::add_gradient(int slot, Buffer gradient) {
  if (slot == Tensor::kConstant) return;
  Buffer& total = nodes_[slot]->gradient;
  if (total) {
    backend_.elementwise({.input = gradient, .output = total, .accumulate = true});
  } else {
    total = std::move(gradient);
  }
}

void Tape::drop_last() {
  nodes_.back()->destroy(allocator_);
  nodes_.pop_back();
}

void Tape::clear() {
  while (!nodes_.empty()) drop_last();
}

}  // namespace tamis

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

void Tape::backward(const Tensor& output, Buffer gradient, bool accumulate) {
  for (auto& [parameter, uses] : uses_) {
    uses.written = accumulate;
    if (uses.left == 0) complete(*parameter);
  }
  add_gradient(output.slot, std::move(gradient));
  unwind_to(0);
  // Those of a recomputed part that no gradient reached.
  for (auto& [parameter, uses] : uses_) {
    if (std::exchange(uses.left, 0) > 0) complete(*parameter);
  }
  backend_.submit();
}

// The first run is recorded too, so that it computes the same bits and counts the parameters' uses.
Tensor Tape::recomputed(const Tensor& input, std::function<Tensor(const Tensor&)> part) {
  if (!recording_) return part(input);
  replay_.stop();
  const std::size_t earlier_nodes = nodes_.size();
  const std::size_t first_spared = spared_.size();
  const std::uint32_t first_site = sites_;
  sparing_ = true;
  Tensor output = part(input);
  sparing_ = false;
  if (nodes_.size() == earlier_nodes) {
    spared_.resize(first_spared);
    return output;
  }
  while (nodes_.size() > earlier_nodes) drop_last();
  record(output, [this, input, part = std::move(part), first_spared, first_site](const Buffer& gradient) {
    const std::size_t own_nodes = nodes_.size();
    next_spared_ = first_spared;
    sites_ = first_site;
    repeating_ = true;
    const int slot = part(input).slot;
    repeating_ = false;
    add_gradient(slot, gradient);
    unwind_to(own_nodes);
  });
  return output;
}

// Each node goes as soon as it has run, so the gradients take the place of the activations.
void Tape::unwind_to(std::size_t nodes_left) {
  for (; nodes_.size() > nodes_left; drop_last()) {
    Node& node = *nodes_.back();
    if (node.gradient) step_back(node);
    for (const Parameter* parameter : node.trained) {
      if (parameter != nullptr && --uses_.at(parameter).left == 0) complete(*parameter);
    }
  }
}

void Tape::step_back(Node& node) {
  if (node.slope)
    backend_.elementwise({.input = node.gradient, .multiplier = node.slope, .output = node.gradient});
  accumulating_ = std::ranges::any_of(
      node.trained, [&](const Parameter* one) { return one != nullptr && uses_.at(one).written; });
  for (const Parameter* parameter : node.trained) {
    if (parameter == nullptr) continue;
    // An operation adds to both its gradients or to neither, though a tied weight may have a bias of its own.
    if (accumulating_) clear_if_unwritten(*parameter);
    uses_.at(parameter).written = true;
  }
  node.step_back(node.gradient);
}

void Tape::clear_if_unwritten(const Parameter& parameter) {
  if (!uses_.at(&parameter).written) backend_.zero(parameter.gradient);
}

void Tape::complete(const Parameter& parameter) {
  clear_if_unwritten(parameter);
  if (gradient_watcher) gradient_watcher(parameter);
}

void Tape::use(const Parameters& parameters) {
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!is_trained(parameters[i])) continue;
    nodes_.back()->trained[i] = parameters[i];
    if (!repeating_) ++uses_[parameters[i]].left;
  }
}

int Tape::read(const Tensor& input) {
  if (input.slot != Tensor::kConstant) ++nodes_[input.slot]->readers;
  return input.slot;
}

bool Tape::wants(std::initializer_list<int> slots, const Parameters& parameters) const {
  return recording_ && (std::ranges::any_of(parameters, is_trained) ||
                        std::ranges::any_of(slots, [](int slot) { return slot != Tensor::kConstant; }));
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
  uses_.clear();
  spared_.clear();
  sparing_ = repeating_ = false;
}

}  // namespace tamis

#include "train/optimizer.hpp"

#include <algorithm>
#include <cmath>

namespace tamis::training {

Optimizer::Optimizer(model::Network& network, Backend& backend, double weight_decay, double clip)
    : backend_(backend), weight_decay_(weight_decay), clip_(clip) {
  for (model::TensorEntry& tensor : network.tensors().entries()) {
    if (!tensor.parameter.trainable()) continue;
    const auto moment = [&] {
      const Matrix& value = tensor.parameter.value;
      const Matrix zeros = network.keep(network.memory().allocate(DType::f32, value.rows, value.cols));
      backend.zero(zeros);
      return zeros;
    };
    entries_.push_back({&tensor, moment(), moment()});
    values_.push_back(tensor.parameter.value);
    gradients_.push_back(tensor.parameter.gradient);
  }
}

bool Optimizer::update(Index step, double learning_rate) {
  double scale = 1;
  if (clip_ > 0) {
    const double squares = backend_.total_squared_norm(gradients_);
    if (!std::isfinite(squares)) return false;
    scale = std::min(1.0, clip_ / (std::sqrt(squares) + 1e-6));
  }
  updates_.clear();
  for (const Entry& entry : entries_) {
    Parameter& parameter = entry.tensor->parameter;
    const double decay = entry.tensor->is_vector() ? 0 : weight_decay_;
    updates_.push_back({parameter.value, parameter.gradient, entry.first_moment, entry.second_moment, scale,
                        learning_rate, decay, step});
    updates_.back().prepared = parameter.prepared;
    // Rounded as the dense update rounds it.
    if (parameter.untouched) parameter.untouched_scale *= static_cast<float>(1 - learning_rate * decay);
  }
  backend_.adamw_all(updates_);
  backend_.submit();
  return true;
}

bool Optimizer::weights_are_finite() const { return std::isfinite(backend_.total_squared_norm(values_)); }

void Optimizer::refresh_operand_copies() const {
  for (const Entry& entry : entries_) {
    const Parameter& parameter = entry.tensor->parameter;
    if (parameter.prepared) backend_.elementwise({.input = parameter.value, .output = parameter.prepared});
  }
}

}  // namespace tamis::training

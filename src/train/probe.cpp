#include "train/probe.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "train/lbfgs.hpp"
#include "vectors/similarity.hpp"

namespace tamis::training {
namespace {

// Beside the weights' penalty. It keeps finite the bias of a label that no row has.
constexpr double kBiasPenalty = 1e-6;

// The loss of a change to the layer. A point holds the weights' change, and then the bias's.
class ProbeLoss {
 public:
  ProbeLoss(const Probe& probe, Backend& backend, const Vectors& inputs, const data::Targets& targets,
            Vectors logits_before)
      : probe_(probe),
        backend_(backend),
        targets_(targets),
        before_(std::move(logits_before)),
        arena_(backend.memory()),
        inputs_(uploaded(backend, arena_, inputs.matrix())) {}

  double operator()(std::span<const float> point, std::span<float> gradient) {
    const Index outputs = before_.width;
    const Index weights = outputs * inputs_.cols;
    const Buffer layer =
        uploaded(backend_, arena_, Matrix::over(point.data(), DType::f32, outputs, inputs_.cols));
    const Buffer by_row = arena_.allocate(DType::f32, inputs_.rows, outputs);
    backend_.linear({.input = inputs_, .weight = layer, .output = by_row});
    Vectors rows = downloaded(backend_, by_row);

    double total = 0;
    std::ranges::fill(gradient, 0.F);
    std::vector<float> slopes(outputs);
    for (Index row = 0; row < rows.size(); ++row) {
      add_scaled(rows[row], before_[row]);
      add_scaled(rows[row], point.subspan(weights));
      const double weight = targets_.weight(row) / mean_weight_;
      total += weight * probe_.loss.value(rows[row], targets_.row(row), slopes);
      for (Index id = 0; id < outputs; ++id)
        rows[row][id] = probe_.fixed[id] ? 0 : static_cast<float>(weight * slopes[id]);
      add_scaled(gradient.subspan(weights), rows[row]);
    }
    backend_.upload(rows.values.data(), by_row);
    backend_.weight_gradient({.output_gradient = by_row, .input = inputs_, .weight_gradient = layer});
    backend_.download(layer, gradient.data());
    for (Index i = 0; i < std::ssize(point); ++i) {
      const double pull = point[i] * (i < weights ? 1 : kBiasPenalty) / probe_.freedom;
      total += pull * point[i] / 2;
      gradient[i] += static_cast<float>(pull);
    }
    return total;
  }

 private:
  const Probe& probe_;
  Backend& backend_;
  const data::Targets& targets_;
  Vectors before_;
  double mean_weight_ = targets_.mean_weight();
  Arena arena_;
  Buffer inputs_;
};

}  // namespace

Vectors LinearLayer::apply(Backend& backend, const Vectors& inputs) const {
  Vectors logits = Similarity(backend, weights).of(inputs);
  for (Index row = 0; row < logits.size(); ++row) add_scaled(logits[row], bias);
  return logits;
}

LinearLayer Probe::fit(Backend& backend, Vectors inputs, const data::Targets& targets) const {
  LinearLayer layer = start;
  const Index outputs = layer.weights.size();
  for (Index id = 0; id < outputs; ++id) {
    if (fixed[id]) continue;
    std::ranges::fill(layer.weights[id], 0.F);
    layer.bias[id] = 0;
  }
  Vectors before = layer.apply(backend, inputs);

  // Encoders differ by far in how much their vectors share, and in how long they are.
  const std::vector<float> mean = inputs.mean();
  inputs.subtract(mean);
  const double squares =
      std::inner_product(inputs.values.begin(), inputs.values.end(), inputs.values.begin(), 0.0);
  const auto scale =
      static_cast<float>(1 / std::sqrt(std::max(squares / static_cast<double>(inputs.size()), 1e-6)));
  for (float& value : inputs.values) value *= scale;

  ProbeLoss objective(*this, backend, inputs, targets, std::move(before));
  const std::vector<float> change =
      minimize(std::ref(objective), layer.weights.values.size() + outputs, is_due);
  for (Index id = 0; id < outputs; ++id) {
    const auto own = std::span(change).subspan(id * inputs.width, inputs.width);
    add_scaled(layer.weights[id], own, scale);
    layer.bias[id] +=
        change[outputs * inputs.width + id] -
        scale * static_cast<float>(std::inner_product(own.begin(), own.end(), mean.begin(), 0.0));
  }
  return layer;
}

}  // namespace tamis::training

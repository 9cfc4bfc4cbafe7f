#include "train/gradients.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace tamis::training {

GradientComputer::GradientComputer(const model::Network& network, Tape& tape, const infer::LabelledRows& rows,
                                   Loss loss, Index token_budget)
    : network_(network),
      tape_(tape),
      rows_(rows),
      loss_(std::move(loss)),
      token_budget_(token_budget),
      row_logits_(network.outputs()),
      row_gradient_(network.outputs()) {}

GradientComputer::Result GradientComputer::compute(std::span<const std::size_t> rows, RandomKey key,
                                                   std::span<const float> weights) {
  Result result;
  double shares = 0;
  for (const std::size_t row : rows) {
    result.tokens += rows_.tokens.tokens(row);
    shares += loss_.share(rows_.targets.row(row));
  }
  // Classes may weigh nothing, and a batch may hold no others.
  const double scale = shares > 0 ? 1 / shares : 0;
  Index left = 0;
  picked_.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!weights.empty() && weights[i] == 0) continue;
    picked_.push_back({rows[i], weights.empty() ? scale : scale * weights[i]});
    left += rows_.tokens.tokens(rows[i]);
  }
  const auto length = [&](std::size_t i) { return rows_.tokens.tokens(picked_[i].row); };
  for (std::size_t begin = 0, end = 0; begin < picked_.size(); begin = end) {
    // Even passes take less memory than a full one and a remainder, and no more time.
    const Index even = ceil_div(left, ceil_div(left, token_budget_));
    Index tokens = length(end++);
    while (end < picked_.size() && tokens < even && tokens + length(end) <= token_budget_)
      tokens += length(end++);
    left -= tokens;
    result.loss += run_pass(std::span(picked_).subspan(begin, end - begin), key, /*accumulate=*/begin > 0);
  }
  return result;
}

double GradientComputer::gradient_size(std::size_t row, std::span<const float> logits) {
  loss_.value(logits, rows_.targets.row(row), row_gradient_);
  return std::sqrt(
      std::inner_product(row_gradient_.begin(), row_gradient_.end(), row_gradient_.begin(), 0.0));
}

double GradientComputer::run_pass(std::span<const Picked> rows, RandomKey key, bool accumulate) {
  batch_.clear();
  for (const Picked& picked : rows) rows_.tokens.add_to(batch_, picked.row, key.fork(picked.row));
  tape_.begin(/*training=*/true);
  const Tensor logits = network_.logits(tape_, batch_);
  Buffer gradient = tape_.like(logits.value);
  double total = 0;
  Index window = 0;
  for (const auto& [row, scale] : rows) {
    const Index windows = rows_.tokens.windows(row);
    infer::pool_windows(logits.value.row_range(window, windows), row_logits_);
    total += scale * loss_.value(row_logits_, rows_.targets.row(row), row_gradient_);
    for (const Index end = window + windows; window < end; ++window) {
      for (Index col = 0; col < gradient.cols; ++col) {
        gradient.floats(window)[col] =
            static_cast<float>(row_gradient_[col] * scale / static_cast<double>(windows));
      }
    }
  }
  tape_.backward(logits, std::move(gradient), accumulate);
  return total;
}

}  // namespace tamis::training

#include "train/gradients.hpp"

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

GradientComputer::Result GradientComputer::compute(std::span<const std::size_t> rows, RandomKey key) {
  Result result;
  double shares = 0;
  for (const std::size_t row : rows) {
    result.tokens += rows_.tokens.tokens(row);
    shares += loss_.share(rows_.targets.row(row));
  }
  // Classes may weigh nothing, and a batch may hold no others.
  const double scale = shares > 0 ? 1 / shares : 0;
  Index left = result.tokens;
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    // Even passes take less memory than a full one and a remainder, and no more time.
    const Index even = ceil_div(left, ceil_div(left, token_budget_));
    Index tokens = rows_.tokens.tokens(rows[end++]);
    while (end < rows.size() && tokens < even && tokens + rows_.tokens.tokens(rows[end]) <= token_budget_) {
      tokens += rows_.tokens.tokens(rows[end++]);
    }
    left -= tokens;
    result.loss += run_pass(rows.subspan(begin, end - begin), key, scale, /*accumulate=*/begin > 0);
  }
  return result;
}

double GradientComputer::run_pass(std::span<const std::size_t> rows, RandomKey key, double scale,
                                  bool accumulate) {
  batch_.clear();
  for (const std::size_t row : rows) rows_.tokens.add_to(batch_, row, key.fork(row));
  tape_.begin(/*training=*/true);
  const Tensor logits = network_.logits(tape_, batch_);
  Buffer gradient = tape_.like(logits.value);
  double total = 0;
  Index window = 0;
  for (const std::size_t row : rows) {
    const Index windows = rows_.tokens.windows(row);
    infer::pool_windows(logits.value.row_range(window, windows), row_logits_);
    total += loss_.value(row_logits_, rows_.targets.row(row), row_gradient_);
    for (const Index end = window + windows; window < end; ++window) {
      for (Index col = 0; col < gradient.cols; ++col) {
        gradient.floats(window)[col] =
            static_cast<float>(row_gradient_[col] * scale / static_cast<double>(windows));
      }
    }
  }
  tape_.backward(logits, std::move(gradient), accumulate);
  return total * scale;
}

}  // namespace tamis::training

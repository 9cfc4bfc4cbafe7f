#include "train/gradients.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backend/transfer.hpp"
#include "train/shortcuts.hpp"

namespace tamis::training {

GradientComputer::GradientComputer(const model::Network& network, Tape& tape, const infer::LabelledRows& rows,
                                   Loss loss, Index token_budget, const Teacher* teacher)
    : network_(network),
      tape_(tape),
      rows_(rows),
      loss_(std::move(loss)),
      token_budget_(token_budget),
      mean_weight_(rows.targets.mean_weight()),
      matched_(teacher != nullptr && teacher->match_hidden > 0 ? teacher : nullptr) {}

GradientComputer::Result GradientComputer::compute(std::span<const std::size_t> rows, RandomKey key,
                                                   std::optional<double> typical) {
  const double scale = loss_scale(rows);
  Result result;
  for (const Pass pass : passes_of(rows)) {
    std::vector<double> sizes;
    Tensor logits = score(pass, key, scale, typical.has_value(), result, sizes);
    if (typical && drop_rows(sample_rows(sizes, *typical, picking_key(key, pass)))) logits = forward(key);
    tape_.replay().stop();
    backward(logits, /*accumulate=*/result.tokens > 0);
    for (const std::size_t row : pass) result.tokens += rows_.tokens.tokens(row);
  }
  return result;
}

double GradientComputer::loss_scale(std::span<const std::size_t> rows) const {
  double shares = 0;
  for (const std::size_t row : rows) shares += mean_weight_ * loss_.share(rows_.targets.row(row));
  // Classes may weigh nothing, and a batch may hold no others.
  return shares > 0 ? 1 / shares : 0;
}

std::vector<GradientComputer::Pass> GradientComputer::passes_of(std::span<const std::size_t> rows) const {
  const auto length = [&](std::size_t i) { return rows_.tokens.tokens(rows[i]); };
  Index left = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) left += length(i);
  std::vector<Pass> passes;
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    // Even passes take less memory than a full one and a remainder, and no more time.
    const Index even = ceil_div(left, ceil_div(left, token_budget_));
    Index tokens = length(end++);
    while (end < rows.size() && tokens < even && tokens + length(end) <= token_budget_)
      tokens += length(end++);
    passes.push_back(rows.subspan(begin, end - begin));
    left -= tokens;
  }
  return passes;
}

// The forward pass, and each row's loss. `sizes` gains those of the rows' gradients by their logits.
Tensor GradientComputer::score(Pass rows, RandomKey key, double scale, bool sampling, Result& result,
                               std::vector<double>& sizes) {
  shares_.clear();
  if (rows.empty()) return {};
  for (const std::size_t row : rows) shares_.push_back({row, scale * rows_.targets.weight(row)});
  if (sampling) tape_.replay().start_keeping();
  Tensor logits = forward(key);
  const Fetched all_logits(tape_.backend(), logits.value);
  const Fetched all_projected(tape_.backend(), projected_.value);

  for (Index first = 0; Share & share : shares_) {
    const Index count = rows_.tokens.output_rows(share.row);
    rows_.tokens.read_logits(share.row, all_logits.row_range(first, count), row_logits_);
    if (matched_ != nullptr) result.loss += share.scale * match(all_projected.row_range(first, count), share);
    first += count;
    share.gradient.resize(row_logits_.size());
    result.loss += share.scale * loss_.value(row_logits_, rows_.targets.row(share.row), share.gradient);
    double square = 0;
    for (const std::vector<float>* slopes : {&share.gradient, &share.summary_gradient})
      square = std::inner_product(slopes->begin(), slopes->end(), slopes->begin(), square);
    result.squared_sizes += square;
    sizes.push_back(std::sqrt(square));
  }
  return logits;
}

// The weighted mean squared difference from the teacher's summary of the row.
double GradientComputer::match(const Matrix& windows, Share& share) const {
  const std::size_t width = matched_->outputs->size() / rows_.tokens.size();
  const auto target = matched_->outputs->view(share.row * width, width).last(windows.cols);
  const double weight = matched_->match_hidden / static_cast<double>(windows.cols);
  std::vector<float>& slopes = share.summary_gradient;
  slopes.resize(target.size());
  infer::pool_windows(windows, slopes);
  double loss = 0;
  for (std::size_t i = 0; i < target.size(); ++i) {
    const double difference = slopes[i] - target[i];
    loss += weight * difference * difference;
    slopes[i] = static_cast<float>(2 * weight * difference);
  }
  return loss;
}

Tensor GradientComputer::forward(RandomKey key) {
  batch_.clear(key);
  for (const Share& share : shares_) rows_.tokens.add_to(batch_, share.row, key.fork(share.row));
  network_.round_out(batch_);
  tape_.begin(/*training=*/true);
  if (matched_ == nullptr) return network_.logits(tape_, batch_);
  Tensor summary;
  Tensor logits = network_.logits(tape_, batch_, &summary);
  projected_ = network_.project(tape_, summary);
  return logits;
}

// Returns whether any was dropped. If so, the next forward pass recalls the results of those that are left.
bool GradientComputer::drop_rows(std::span<const float> weights) {
  std::vector<Share> picked;
  std::vector<Index> sequences;
  Index sequence = 0;
  for (std::size_t i = 0; i < shares_.size(); ++i) {
    for (const Index end = sequence + rows_.tokens.windows(shares_[i].row); sequence < end; ++sequence) {
      if (weights[i] > 0) sequences.push_back(sequence);
    }
    shares_[i].scale *= weights[i];
    if (weights[i] > 0) picked.push_back(std::move(shares_[i]));
  }
  shares_ = std::move(picked);
  if (shares_.size() == weights.size()) return false;
  tape_.replay().start_recalling(batch_.tokens(), sequences);
  return true;
}

// The rows' gradients, spread over their windows or tokens.
Buffer GradientComputer::gathered(const Tensor& output, std::vector<float> Share::*of_row) {
  Buffer gradient = tape_.like(output.value);
  fill_from_host(tape_.backend(), gradient, [&](const Matrix& slopes) {
    Index first = 0;
    for (const Share& share : shares_) {
      const Index count = rows_.tokens.output_rows(share.row);
      rows_.tokens.spread_gradient(share.row, share.*of_row, share.scale, slopes.row_range(first, count));
      first += count;
    }
    // The sequences that rounded the batch out teach nothing.
    std::fill(slopes.floats(first), slopes.floats(slopes.rows), 0.F);
  });
  return gradient;
}

void GradientComputer::backward(const Tensor& logits, bool accumulate) {
  if (matched_ != nullptr)
    tape_.add_gradient(projected_.slot, gathered(projected_, &Share::summary_gradient));
  tape_.backward(logits, gathered(logits, &Share::gradient), accumulate);
}

}  // namespace tamis::training

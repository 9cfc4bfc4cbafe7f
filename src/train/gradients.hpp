// The gradient of one batch's loss, accumulated over as many passes as the token budget needs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "infer/evaluation.hpp"
#include "model/network.hpp"
#include "train/job.hpp"
#include "train/loss.hpp"
#include "train/reducer.hpp"

namespace tamis::training {

class GradientComputer {
 public:
  GradientComputer(const model::Network& network, Tape& tape, const infer::LabelledRows& rows, Loss loss,
                   Index token_budget, const Teacher* teacher = nullptr);

  struct Result {
    double loss = 0;
    Index tokens = 0;
    double squared_sizes = 0;  // of the rows' gradients by their logits
  };

  // Leaves the gradient in the network's parameters. A row's dropout follows from `key` and its number.
  // With a `typical` size of a row's gradient, the backward pass is over a sample of the rows: see
  // sample_rows.
  Result compute(std::span<const std::size_t> rows, RandomKey key, std::optional<double> typical = {});

  // The same on every rank of the reducer's team, each of which computes its share of `rows`.
  Result compute_shared(std::span<const std::size_t> rows, RandomKey key, std::optional<double> typical,
                        Reducer& reducer);

 private:
  using Pass = std::span<const std::size_t>;

  // What a pass does with one row.
  struct Share {
    std::size_t row;
    double scale;                         // of its loss
    std::vector<float> gradient;          // of its loss, by its logits
    std::vector<float> summary_gradient;  // and by its projected summary, if that is matched
  };

  double loss_scale(std::span<const std::size_t> rows) const;
  std::vector<Pass> passes_of(std::span<const std::size_t> rows) const;
  Tensor score(Pass rows, RandomKey key, double scale, bool sampling, Result& result,
               std::vector<double>& sizes);
  Tensor forward(RandomKey key);
  double match(const Matrix& windows, Share& share) const;
  Buffer gathered(const Tensor& output, std::vector<float> Share::*of_row);
  static RandomKey picking_key(RandomKey key, Pass rows) { return key.fork("picking").fork(rows.front()); }
  static std::vector<float> pick_together(std::span<const Pass> passes, std::span<const int> owners,
                                          std::span<const double> own_sizes, double typical, RandomKey key,
                                          cluster::Team& team);
  bool drop_rows(std::span<const float> weights);
  void backward(const Tensor& logits, bool accumulate);

  const model::Network& network_;
  Tape& tape_;
  const infer::LabelledRows& rows_;
  Loss loss_;
  Index token_budget_;
  double mean_weight_;      // of all the rows: a batch's own would cancel a heavy row's
  const Teacher* matched_;  // null unless summaries are matched
  Tensor projected_;        // the student's, from the last forward pass
  std::vector<Share> shares_;
  PackedBatch batch_;
  std::vector<float> row_logits_;
};

}  // namespace tamis::training

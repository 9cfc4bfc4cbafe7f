#include "compress/budget.hpp"

#include <algorithm>
#include <cmath>

#include <numeric>

#include "base/notes.hpp"
#include "infer/quantization.hpp"
#include "model/int8_weights.hpp"

namespace tamis::compress {
namespace {

// Switches each dense layer of a loaded model between float and int8.
class Switchboard {
 public:
  Switchboard(infer::OpenedModel& model, const data::Dataset& rows, const Bench& bench)
      : model_(model), bench_(bench), layers_(model.network.tensors().dense_layers()) {
    const infer::TokenRows all = model.tokenize_for_head(rows.texts, bench.pool).by_window();
    // Files are often sorted by label or by language.
    std::vector<std::size_t> order(all.size());
    std::iota(order.begin(), order.end(), 0);
    shuffle(std::span(order), RandomKey());
    order.resize(all.subset(order).end_of_batch(0, infer::kSampleTokens));
    sample_ = all.subset(order);
    fitted_ = infer::fit_int8_weights(model.network, bench.tape, sample_);
  }

  std::size_t size() const { return layers_.size(); }
  const std::string& name(std::size_t layer) const { return layers_[layer].name; }

  void keep_in_float(std::span<const std::size_t> kept) {
    for (std::size_t layer = 0; layer < size(); ++layer) set(layer, std::ranges::count(kept, layer) == 0);
  }

  // By how far the sample's logits move when one layer alone is in int8.
  std::vector<std::size_t> most_sensitive_first() {
    std::vector<std::size_t> order(size());
    std::iota(order.begin(), order.end(), 0);
    keep_in_float(order);
    const Stored<float> exact = model_.logits(bench_.tape, sample_, nullptr);
    std::vector<double> damage(size());
    for (const std::size_t layer : order) {
      if (bench_.observer.stop_requested()) throw Interrupted("interrupted");
      set(layer, /*int8=*/true);
      const Stored<float> moved = model_.logits(bench_.tape, sample_, nullptr);
      set(layer, /*int8=*/false);
      for (std::size_t i = 0; i < exact.size(); ++i) damage[layer] += std::abs(moved[i] - exact[i]);
      bench_.observer.on_scoring(
          {static_cast<Index>((layer + 1) * sample_.size()), static_cast<Index>(size() * sample_.size())});
    }
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return damage[a] > damage[b]; });
    return order;
  }

 private:
  void set(std::size_t layer, bool int8) {
    layers_[layer].weight->parameter.int8 = int8 ? fitted_[layer] : Int8Weight();
  }

  infer::OpenedModel& model_;
  const Bench& bench_;
  const std::vector<model::DenseEntries>& layers_;
  infer::TokenRows sample_;
  std::vector<Int8Weight> fitted_;
};

}  // namespace

std::optional<double> points_lost(const Comparison& comparison, const std::string& metric) {
  const auto before = comparison.original.evaluation.metrics.find(metric);
  const auto after = comparison.compressed.evaluation.metrics.find(metric);
  return before && after ? std::optional(100 * (*before - *after)) : std::nullopt;
}

bool meet_budget(infer::OpenedModel& model, const data::Dataset& rows, const Answers& exact, double budget,
                 const Bench& bench, QuantizeResult& result) {
  Switchboard layers(model, rows, bench);
  model::narrow_vocabulary(model.network);
  result.dense_layers = static_cast<int>(layers.size());
  std::vector<std::size_t> order;
  for (std::size_t kept = 0; kept < layers.size(); kept = std::max<std::size_t>(1, 2 * kept)) {
    if (kept == 1) order = layers.most_sensitive_first();
    layers.keep_in_float(std::span(order).first(kept));
    result.tuning = compare(exact, answer(model, rows, bench));
    const double lost = points_lost(result.tuning, result.metric).value_or(HUGE_VAL);
    note(&bench.observer, "with {} of {} dense layers in int8, {} changes by {:+.2f} points",
         layers.size() - kept, layers.size(), result.metric, 0 - lost);
    if (lost > budget + 1e-9) continue;
    for (std::size_t i = 0; i < kept; ++i) result.float_layers.push_back(layers.name(order[i]));
    return true;
  }
  return false;
}

}  // namespace tamis::compress

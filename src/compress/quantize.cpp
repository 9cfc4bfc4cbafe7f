// One call of tamis::quantize: round every dense layer, then give back the sensitive ones until within
// budget.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/notes.hpp"
#include "compress/comparison.hpp"
#include "compress/compress.hpp"
#include "data/split.hpp"
#include "infer/quantization.hpp"
#include "metrics/intervals.hpp"
#include "model/int8_weights.hpp"
#include "tasks/kind.hpp"
#include "train/output_folder.hpp"
#include "train/plan.hpp"

namespace tamis::compress {
namespace {

// How far the loss on other rows may exceed the budget before it is worth a warning, in points.
constexpr double kHeldOutMargin = 0.2;

void check_quantize_options(const QuantizeOptions& options) {
  if (options.valid.empty()) refuse("there are no rows to measure the loss on; give a file with @valid");
  if (options.out.empty()) refuse("there is nowhere to save the model; give a folder with @out");
  if (!(options.budget >= 0)) refuse("@budget is {}, and must be 0 or more", options.budget);
}

// Quantizing cannot be undone, so it never takes the place of float weights.
void require_no_float_model(const training::OutputFolder& out, const fs::path& as_given) {
  if (out.has_state() || fs::exists(out.path() / formats::kWeightsFile))
    refuse("{}: holds a float model or an unfinished run; give @out another folder", as_given.string());
}

std::string budget_metric(const std::string& asked, Task task) {
  std::string metric = asked.empty() ? std::string(tasks::kind_of(task).facts.budget_metric)
                                     : training::choose_metric(asked, task);
  if (!metrics::higher_is_better(metric))
    refuse("@metric {} is not counted in points; choose one for which higher is better", metric);
  return metric;
}

std::optional<double> points_lost(const Comparison& comparison, const std::string& metric) {
  const auto before = comparison.original.evaluation.metrics.find(metric);
  const auto after = comparison.compressed.evaluation.metrics.find(metric);
  return before && after ? std::optional(100 * (*before - *after)) : std::nullopt;
}

struct Halves {
  data::Dataset tuning;
  data::Dataset held_out;
};

Halves read_halves(const QuantizeOptions& options, const model::Settings& settings, Observer& observer) {
  const auto read = [&](const fs::path& file) {
    return infer::read_labelled_file(file, options.table, settings, &observer, options.limit);
  };
  data::Dataset valid = read(options.valid);
  const data::Targets targets = tasks::encode_labels(valid, infer::label_set(settings), &observer);
  if (!options.test.empty()) {
    data::Dataset test = read(options.test);
    tasks::encode_labels(test, infer::label_set(settings));
    if (const std::size_t shared = data::count_overlap(valid.texts, test.texts); shared > 0)
      warn(&observer, "{} of the {} test rows are also tuned on", shared, test.size());
    return {std::move(valid), std::move(test)};
  }
  const data::Split split = data::split_rows(valid, targets, {.fraction = 0.5});
  if (split.valid.empty())
    refuse("{}: too few rows to set any aside for the final check; give more, or @test",
           options.valid.string());
  note(&observer, "tuning on {} rows, with {} set aside for the final check (@test)", split.train.size(),
       split.valid.size());
  return {valid.subset(split.train), valid.subset(split.valid)};
}

// Switches each dense layer of a loaded model between float and int8.
class Switchboard {
 public:
  Switchboard(infer::OpenedModel& model, const data::Dataset& rows, const Bench& bench)
      : model_(model), bench_(bench), layers_(model.network.tensors().dense_layers()) {
    // Files are often sorted by label or by language.
    std::vector<std::size_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    shuffle(std::span(order), RandomKey());
    const infer::TokenRows all = model.tokenize(rows.texts, bench.pool);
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
    const std::vector<float> exact = model_.logits(bench_.tape, sample_, nullptr);
    std::vector<double> damage(size());
    for (const std::size_t layer : order) {
      if (bench_.observer.stop_requested()) throw Interrupted("interrupted");
      set(layer, /*int8=*/true);
      const std::vector<float> moved = model_.logits(bench_.tape, sample_, nullptr);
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

// Fills the result's `tuning` and its layers, and leaves the model in the form that they describe.
void meet_budget(infer::OpenedModel& model, const data::Dataset& rows, const Answers& exact, double budget,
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
    return;
  }
  refuse("{}: no int8 form is within {} points of its {}; raise @budget, or give more rows",
         model.source.name, budget, result.metric);
}

void save_quantized(const infer::OpenedModel& model, const training::OutputFolder& out) {
  model::Settings settings = model.source.settings;
  settings.set_fit(model.fit);
  settings.training.clear();
  out.replace([&](const fs::path& folder) {
    model::save_int8_weights(model.network, folder / formats::kInt8WeightsFile);
    write_json(folder / formats::kConfigFile, *model.source.config_json);
    model::write_settings_file(folder, settings);
    model.source.tokenizer.save(folder);
  });
}

std::int64_t weight_bytes(const infer::OpenedModel& model) {
  std::int64_t total = 0;
  for (const auto& [name, tensor] : model.source.checkpoint.tensors()) total += std::ssize(tensor.bytes);
  return total;
}

}  // namespace

QuantizeResult run_quantize(const QuantizeOptions& options, Backend& backend, ThreadPool& pool) {
  Observer silent;
  Observer& observer = options.load.observer != nullptr ? *options.load.observer : silent;
  check_quantize_options(options);
  const training::OutputFolder out(options.out);
  require_no_float_model(out, options.out);
  infer::OpenedModel model(options.model, options.load);
  model.source.require_classifier();
  model.source.require_float("quantized again");
  QuantizeResult result{.metric = budget_metric(options.metric, model.source.settings.task),
                        .original_bytes = weight_bytes(model)};
  const Halves rows = read_halves(options, model.source.settings, observer);

  model.load(backend);
  Tape tape(backend);
  const Bench bench{tape, pool, observer};
  const Answers exact = answer(model, rows.tuning, bench);
  if (!exact.card.evaluation.metrics.find(result.metric)) {
    refuse("{}: {} is not defined on the {} rows to tune on; give more rows, or another @metric",
           options.valid.string(), result.metric, rows.tuning.size());
  }
  const Answers exact_held_out = answer(model, rows.held_out, bench);
  meet_budget(model, rows.tuning, exact, options.budget, bench, result);
  save_quantized(model, out);

  infer::OpenedModel saved(out.path().string(), {});
  saved.load(backend);
  result.bytes = weight_bytes(saved);
  result.held_out = compare(exact_held_out, answer(saved, rows.held_out, bench));
  const double lost = points_lost(result.held_out, result.metric).value_or(0);
  if (lost > options.budget + kHeldOutMargin) {
    warn(&observer,
         "on the {} rows that were set aside, {} falls by {:.2f} points; tune on more rows, or with a lower "
         "@budget",
         rows.held_out.size(), result.metric, lost);
  }
  return result;
}

}  // namespace tamis::compress

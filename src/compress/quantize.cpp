// One call of tamis::quantize: round every dense layer, then give back the sensitive ones until within
// budget.
#include <algorithm>

#include "base/notes.hpp"
#include "compress/budget.hpp"
#include "compress/compress.hpp"
#include "data/split.hpp"
#include "metrics/intervals.hpp"

#include "model/int8_weights.hpp"
#include "model/saving.hpp"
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

std::string budget_metric(const std::string& asked, Task task) {
  std::string metric = asked.empty() ? std::string(tasks::kind_of(task).facts.budget_metric)
                                     : training::choose_metric(asked, task);
  if (!metrics::higher_is_better(metric))
    refuse("@metric {} is not counted in points; choose one for which higher is better", metric);
  return metric;
}

struct Halves {
  data::Dataset tuning;
  data::Dataset held_out;
};

// `settings` become those that the rows are scored by.
Halves read_halves(const QuantizeOptions& options, model::Settings& settings, Observer& observer) {
  const auto read = [&](const fs::path& file) {
    return infer::read_labelled_file(file, options.table, settings, &observer, options.limit);
  };
  data::Dataset valid = read(options.valid);
  settings = infer::scored_as(valid, settings);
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

void save_quantized(const infer::OpenedModel& model, const training::OutputFolder& out) {
  out.replace([&](const fs::path& folder) {
    model::save_int8_weights(model.network, folder / formats::kInt8WeightsFile);
    model::write_beside_weights(model.source, model.fit, folder);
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
  out.require_no_float_model(options.out);
  infer::OpenedModel model(options.model, options.load);
  model.source.require_classifier();
  model.source.require_float("quantized again");
  if (model.source.settings.abstention)
    warn(&observer, "int8 moves the scores that {} abstains by; run `tamis calibrate` on the result",
         model.source.name);
  const Task own_task = model.source.settings.task;
  const Halves rows = read_halves(options, model.source.settings, observer);
  QuantizeResult result{.metric = budget_metric(options.metric, model.source.settings.task),
                        .original_bytes = weight_bytes(model)};

  model.load(backend);
  Tape tape(backend);
  const Bench bench{tape, pool, observer};
  const Answers exact = answer(model, rows.tuning, bench);
  if (!exact.card.evaluation.metrics.find(result.metric)) {
    refuse("{}: {} is not defined on the {} rows to tune on; give more rows, or another @metric",
           options.valid.string(), result.metric, rows.tuning.size());
  }
  const Answers exact_held_out = answer(model, rows.held_out, bench);
  if (!meet_budget(model, rows.tuning, exact, options.budget, bench, result)) {
    refuse("{}: no int8 form is within {} points of its {}; raise @budget, or give more rows",
           model.source.name, options.budget, result.metric);
  }
  const Task scored = std::exchange(model.source.settings.task, own_task);
  save_quantized(model, out);

  infer::OpenedModel saved(out.path().string(), {});
  saved.source.settings.task = scored;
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

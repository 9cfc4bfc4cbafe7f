// tamis train: fine-tunes a model, and reports how it did.
#include "tamis/train.hpp"

#include <memory>

#include "console.hpp"
#include "flags.hpp"
#include "metric_tables.hpp"
#include "output.hpp"
#include "training.hpp"

namespace tamis::cli {
namespace {

struct TrainSettings {
  TrainOptions options;
  bool json = false;
};

FlagGroup data_flags(TrainOptions& o) {
  return {
      "Data",
      {data_flag(o), required(text_flag("out", "DIR", o.out, "The folder for the trained model (required)")),
       text_flag("valid", "FILE", o.valid, "The rows that pick the best model (default: held out)"),
       real_flag("valid-fraction", "FRACTION", o.valid_fraction, Range::below_one,
                 "The share to hold out; 0 trains on every row"),
       text_flag("group", "COLUMN", o.group, "Rows that share its value stay on one side of the split"),
       text_flag("test", "FILE", o.test, "Scored once at the end, and used for no choice"),
       switch_flag("eval-before", o.eval_before, "Score training and validation rows before and after"),
       whole_flag("limit", "ROWS", o.limit, 1, "Read only the first rows of --data")}};
}

std::string training_text(const TrainOptions& options, const TrainResult& result) {
  std::string text;
  const auto add = [&](const char* title, const std::optional<Evaluation>& after,
                       const std::optional<Evaluation>& before) {
    if (after)
      text.append(metric_tables({title, *after, before ? &*before : nullptr, options.table.by})).append("\n");
  };
  add("Training data", result.training, result.training_before);
  add("Validation", result.validation, result.before);
  add("Test", result.test, std::nullopt);

  return text + training_summary(options, result);
}

void run_train(TrainSettings& settings, Console& console) {
  TrainResult result;
  run_resumably(settings.options, console, [&] { result = train(settings.options); });
  if (console.muted) return;
  print(settings.json ? json_line(training_json(settings.options, result))
                      : training_text(settings.options, result));
}

}  // namespace

Command train_command() {
  const auto settings = std::make_shared<TrainSettings>();
  TrainOptions& options = settings->options;
  return {
      .name = "train",
      .summary = "Fine-tune a model on labelled text",
      .examples =
          "  tamis train --data reviews.csv --out my-model\n"
          "  tamis train --model FacebookAI/roberta-base --data train.tsv --valid dev.tsv --out my-model\n"
          "  tamis train --recipe recipes/sst2.toml --epochs 1 --data train.tsv --out my-model --resume",
      .groups = {{"Options", {json_flag(settings->json)}},
                 data_flags(options),
                 labelled_table_flags(options.table),
                 label_flags(options),
                 model_flags(options, {text_flag("model", "MODEL", options.model,
                                                 "A folder or a Hub name (default: chosen by language)"),
                                       revision_flag(options.revision)}),
                 optimiser_flags(options),
                 validation_flags(options),
                 runtime_flags(options.runtime)},
      .takes_recipe = true,
      .run = [settings](Console& console) { run_train(*settings, console); },
      .training = &options};
}

}  // namespace tamis::cli

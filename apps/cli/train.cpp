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
  std::vector<OptionGroup> groups = groups_of(options);
  groups.insert(groups.begin(), {"Options", {json_flag(settings->json)}});
  return {
      .name = "train",
      .summary = "Fine-tune a model on labelled text",
      .examples =
          "  tamis train --data reviews.csv --out my-model\n"
          "  tamis train --model FacebookAI/roberta-base --data train.tsv --valid dev.tsv --out my-model\n"
          "  tamis train --recipe recipes/sst2.toml --epochs 1 --data train.tsv --out my-model --resume",
      .groups = groups,
      .takes_recipe = true,
      .run = [settings](Console& console) { run_train(*settings, console); },
      .training = &options};
}

}  // namespace tamis::cli

// tamis train: fine-tunes a model, and reports how it did.
#include "tamis/train.hpp"

#include "command.hpp"
#include "metric_tables.hpp"
#include "output.hpp"
#include "training.hpp"

namespace tamis::cli {
namespace {

std::string training_text(const TrainOptions& options, const TrainResult& result) {
  std::string text;
  const auto add = [&](const char* title, const std::optional<Evaluation>& after,
                       const std::optional<Evaluation>& before) {
    if (after)
      text.append(metric_tables({title, *after, before ? &*before : nullptr, options.table.by})).append("\n");
  };
  add("Training data", result.training, result.training_before);
  add(result.cross_validated ? "Cross-validation of the head, before tuning" : "Validation",
      result.validation, result.before);
  add("Test", result.test, std::nullopt);

  return text + training_summary(options, result);
}

}  // namespace

void train_command(const Parser& parse, Console& console) {
  TrainOptions options;
  bool json = false;
  std::vector<OptionGroup> groups = groups_of(options);
  groups.insert(groups.begin(), {"Options", {json_flag(json)}});
  const Usage usage{
      .examples =
          "  tamis train --data reviews.csv --out my-model\n"
          "  tamis train --data reviews.csv --time 10m --out my-model\n"
          "  tamis train --data unlabelled.csv --classes billing delivery account --out my-model\n"
          "  tamis train --model FacebookAI/roberta-base --data train.tsv --valid dev.tsv --out my-model\n"
          "  tamis train --recipe recipes/sst2.toml --epochs 1 --data train.tsv --out my-model --resume",
      .groups = groups,
      .takes_recipe = true,
      .training = &options};
  if (!parse(usage)) return;
  TrainResult result;
  run_resumably(options, console, [&] { result = train(options); });
  if (console.muted) return;
  print(json ? json_line(training_json(options, result)) : training_text(options, result));
}

}  // namespace tamis::cli

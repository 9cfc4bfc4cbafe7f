// tamis distill: trains a small student from a classifier, and shows the two side by side.
#include <fmt/core.h>

#include <memory>

#include "comparison.hpp"
#include "console.hpp"
#include "flags.hpp"
#include "layout.hpp"
#include "output.hpp"
#include "training.hpp"

namespace tamis::cli {
namespace {

struct DistillSettings {
  DistillOptions options;
  bool json = false;
};

void run_distill(DistillSettings& settings, Console& console) {
  TrainOptions& training = settings.options.training;
  DistillResult result;
  run_resumably(training, console, [&] { result = distill(settings.options); });
  if (console.muted) return;
  const Sides sides{"teacher", "student"};
  if (settings.json) {
    JsonObject object = training_json(training, result.training);
    object.emplace_back("teacher_parameters", result.teacher_parameters);
    object.emplace_back("student_parameters", result.student_parameters);
    object.emplace_back("comparison", comparison_json(result.validation, sides));
    if (result.test) object.emplace_back("test_comparison", comparison_json(*result.test, sides));
    return print(json_line(object));
  }
  std::string text = comparison_table("Validation", result.validation, sides);
  if (result.test) text += comparison_table("Test", *result.test, sides);
  text += fmt::format("The student has {} parameters, and the teacher {}.\n",
                      with_commas(result.student_parameters), with_commas(result.teacher_parameters));
  print(text + training_summary(training, result.training));
}

}  // namespace

Command distill_command() {
  const auto settings = std::make_shared<DistillSettings>();
  return {.name = "distill",
          .summary = "Train a small student to give a classifier's answers",
          .examples =
              "  tamis distill my-model --data unlabelled.txt --valid dev.csv --out student\n"
              "  tamis distill my-model --layers 4 --data train.csv --valid dev.csv --out student",
          .groups = with_json(groups_of(settings->options), settings->json),
          .takes_recipe = true,
          .run = [settings](Console& console) { run_distill(*settings, console); },
          .training = &settings->options.training};
}

}  // namespace tamis::cli

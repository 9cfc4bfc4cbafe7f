// tamis distill: trains a small student from a classifier, and shows the two side by side.
#include <fmt/core.h>

#include "command.hpp"
#include "comparison.hpp"
#include "layout.hpp"
#include "output.hpp"
#include "training.hpp"

namespace tamis::cli {

void distill_command(const Parser& parse, Console& console) {
  DistillOptions options;
  TrainOptions& training = options.training;
  bool json = false;
  const Usage usage{.examples =
                        "  tamis distill my-model --data unlabelled.txt --valid dev.csv --out student\n"
                        "  tamis distill my-model --data train.csv --valid dev.csv --cascade --out quick\n"
                        "  tamis distill my-model --layers 4 --data train.csv --valid dev.csv --out student",
                    .groups = with_json(groups_of(options), json),
                    .takes_recipe = true,
                    .training = &training};
  if (!parse(usage)) return;
  DistillResult result;
  run_resumably(training, console, [&] { result = distill(options); });
  if (console.muted) return;
  const Sides sides{"teacher", "student"};
  const Sides cascade_sides{"teacher", "cascade"};
  if (json) {
    JsonObject object = training_json(training, result.training);
    object.emplace_back("teacher_parameters", result.teacher_parameters);
    object.emplace_back("student_parameters", result.student_parameters);
    object.emplace_back("comparison", comparison_json(result.validation, sides));
    if (result.test) object.emplace_back("test_comparison", comparison_json(*result.test, sides));
    if (const std::optional<CascadeResult>& cascade = result.cascade) {
      JsonObject fields = cascade_json(cascade->info);
      fields.emplace_back("comparison", comparison_json(cascade->validation, cascade_sides));
      if (cascade->test)
        fields.emplace_back("test_comparison", comparison_json(*cascade->test, cascade_sides));
      object.emplace_back("cascade", fields);
    }
    return print(json_line(object));
  }
  std::string text = comparison_table("Validation", result.validation, sides);
  if (result.test) text += comparison_table("Test", *result.test, sides);
  if (const std::optional<CascadeResult>& cascade = result.cascade) {
    text += comparison_table("Validation", cascade->validation, cascade_sides);
    if (cascade->test) text += comparison_table("Test", *cascade->test, cascade_sides);
  }
  text += fmt::format("The student has {} parameters, and the teacher {}.\n",
                      with_commas(result.student_parameters), with_commas(result.teacher_parameters));
  print(text + training_summary(training, result.training));
}

}  // namespace tamis::cli

// tamis calibrate: saves a classifier that abstains, and reports how many rows it answers.
#include "tamis/calibrate.hpp"

#include <fmt/core.h>

#include "command.hpp"
#include "escape.hpp"
#include "json.hpp"
#include "metric_tables.hpp"
#include "output.hpp"

namespace tamis::cli {

void calibrate_command(const Parser& parse, Console& console) {
  CalibrateOptions options{.load = {.observer = &console}};
  bool json = false;
  const Usage usage{
      .examples =
          "  tamis calibrate my-model --valid dev.csv --accuracy 0.97 --out careful\n"
          "  tamis calibrate my-model --valid dev.csv --data train.csv --accuracy 0.9 --out my-model",
      .groups = with_json(groups_of(options), json)};
  if (!parse(usage)) return;
  const CalibrateResult result = calibrate(options);
  console.settle();
  if (json) {
    JsonObject object = abstention_json(result.abstention);
    object.insert(object.begin(), {"out", options.out.string()});
    object.insert(object.end(),
                  {{"thresholds", result.thresholds}, {"metrics", evaluation_json(result.validation)}});
    return print(json_line(object));
  }
  print(fmt::format(
      "{}\nThe model {}.\nSaved it in {}\n",
      metric_tables(
          {.title = options.valid.string(), .evaluation = result.validation, .by = options.table.by}),
      abstention_words(result.abstention), printable(options.out.string())));
}

}  // namespace tamis::cli

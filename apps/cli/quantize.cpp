// tamis quantize: saves a classifier in int8, and reports what that cost.
#include <fmt/core.h>

#include "command.hpp"
#include "comparison.hpp"
#include "escape.hpp"
#include "output.hpp"

namespace tamis::cli {

void quantize_command(const Parser& parse, Console& console) {
  QuantizeOptions options{.load = {.observer = &console}};
  bool json = false;
  const Usage usage{
      .examples =
          "  tamis quantize my-model --valid dev.csv --out my-model-int8\n"
          "  tamis quantize my-model --valid dev.csv --test test.csv --metric auc --budget 0.1 --out small",
      .groups = with_json(groups_of(options), json)};
  if (!parse(usage)) return;
  const QuantizeResult result = quantize(options);
  console.settle();
  const Sides sides{"float", "int8"};
  if (json) {
    return print(json_line({{"out", options.out.string()},
                            {"metric", result.metric},
                            {"budget", options.budget},
                            {"dense_layers", result.dense_layers},
                            {"float_layers", result.float_layers},
                            {"original_bytes", result.original_bytes},
                            {"bytes", result.bytes},
                            {"tuning", comparison_json(result.tuning, sides)},
                            {"held_out", comparison_json(result.held_out, sides)}}));
  }
  std::string text = comparison_table("Tuned on", result.tuning, sides) +
                     comparison_table("Not tuned on", result.held_out, sides);
  text += fmt::format("{} of {} dense layers are in int8, within a budget of {:g} points of {}.\n",
                      result.dense_layers - std::ssize(result.float_layers), result.dense_layers,
                      options.budget, result.metric);
  for (const std::string& layer : result.float_layers) text += fmt::format("  kept in float: {}\n", layer);
  const auto megabytes = [](std::int64_t bytes) { return static_cast<double>(bytes) / 1e6; };
  print(text + fmt::format("Saved {:.1f} MB of weights, from {:.1f} MB, in {}\n", megabytes(result.bytes),
                           megabytes(result.original_bytes), printable(options.out.string())));
}

}  // namespace tamis::cli

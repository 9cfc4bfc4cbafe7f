// What the commands that train have in common.
#include "training.hpp"

#include <fmt/core.h>

#include <cmath>

#include "escape.hpp"
#include "layout.hpp"
#include "signals.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {

void run_resumably(TrainOptions& options, Console& console, const std::function<void()>& work) {
  options.observer = &console;
  console.watch(options.metric);
  stop_gently_on_signal(
      console.muted ? "" : "\nstopping after this batch; a second signal ends the run at once\n");
  stop_gently_on_launchers_signal();
  try {
    work();
  } catch (const InputError&) {
    // The launcher signals the other ranks once the first has ended.
    withdraw_stop_notice();
    throw;
  } catch (const Interrupted& stop) {
    if (std::string_view(stop.what()).find("--resume") != std::string_view::npos) throw;
    throw Interrupted(fmt::format("{}; to go on, run the same command with --resume", stop.what()));
  }
  console.settle();
}

JsonObject training_json(const TrainOptions& options, const TrainResult& result) {
  JsonObject object{{"out", options.out.string()},
                    {"base_model", result.base_model},
                    {"rows", result.rows},
                    {"truncated_rows", result.truncated_rows},
                    {"steps", result.steps},
                    {"best_step", result.best_step},
                    {"stopped_early", result.stopped_early},
                    {"tokens", result.tokens},
                    {"train_seconds", result.train_seconds},
                    {"loss", result.loss},
                    {"metrics", result.validation ? evaluation_json(*result.validation) : JsonObject()}};
  if (result.cross_validated) object.emplace_back("cross_validated", true);
  if (result.added_rows > 0) object.emplace_back("added_rows", result.added_rows);
  if (result.ranks > 1) {
    object.emplace_back("ranks", std::int64_t{result.ranks});
    object.emplace_back("bytes_sent_a_step", result.bytes_sent_a_step);
  }
  const auto add = [&](const char* key, const std::optional<Evaluation>& evaluation) {
    if (evaluation) object.emplace_back(key, evaluation_json(*evaluation));
  };
  add("before", result.before);
  add("training", result.training);
  add("training_before", result.training_before);
  add("test", result.test);
  return object;
}

std::string training_summary(const TrainOptions& options, const TrainResult& result) {
  std::string text =
      fmt::format("Trained {} on {}", printable(result.base_model), counted(result.rows, "row"));
  if (result.added_rows > 0) text += fmt::format(" and {} made from them", with_commas(result.added_rows));
  if (result.truncated_rows > 0) {
    text += fmt::format(" ({} cut to the length limit)", with_commas(result.truncated_rows));
  }
  const double speed =
      result.train_seconds > 0 ? static_cast<double>(result.tokens) / result.train_seconds : 0;
  text += fmt::format(": {} in {}, {} tokens/s{}.\n", counted(result.steps, "step"),
                      clock_time(result.train_seconds), with_commas(std::llround(speed)),
                      result.stopped_early ? ", stopped early" : "");
  return text + fmt::format("Saved the model of step {} in {}\n", with_commas(result.best_step),
                            printable(options.out.string()));
}

}  // namespace tamis::cli

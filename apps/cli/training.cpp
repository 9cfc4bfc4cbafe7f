// What the commands that train have in common.
#include "training.hpp"

#include <fmt/core.h>

#include <cmath>

#include "console.hpp"
#include "escape.hpp"
#include "flags.hpp"
#include "layout.hpp"
#include "signals.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

constexpr Names<Head, 4> kHeadNames{
    {{"default", Head::standard}, {"cls", Head::cls}, {"mean", Head::mean}, {"mean-max", Head::mean_max}}};
constexpr Names<Schedule, 2> kScheduleNames{{{"linear", Schedule::linear}, {"constant", Schedule::constant}}};

double tokens_per_second(const TrainResult& result) {
  return result.train_seconds > 0 ? static_cast<double>(result.tokens) / result.train_seconds : 0;
}

}  // namespace

Flag data_flag(TrainOptions& o) {
  const auto add_file = [&o](const std::string& word) { o.data.emplace_back(word); };
  return required({"data", "FILE...", "The rows to train on (required)", add_file, Arity::many});
}

FlagGroup label_flags(TrainOptions& o) {
  return {
      "Labels",
      {choice_flag("task", o.task, task_names(), "Default: told from the label cells"),
       text_flag("labels", "FILE", o.label_names, "The labels' names, one a line in id order"),
       text_flag("label-separator", "TEXT", o.label_separator, "Each cell lists labels with this between"),
       text_flag("positive", "LABEL", o.positive, "Of two classes, the one that gets id 1"),
       text_flag("class-weights", "WEIGHTS", o.class_weights, "balanced, or a list such as spam=5,ham=1")}};
}

FlagGroup model_flags(TrainOptions& o, std::vector<Flag> sources) {
  FlagGroup group{
      "Model",
      {choice_flag("head", o.head, kHeadNames, "default is the family's own in transformers"),
       whole_flag("max-length", "N", o.max_length, 1, "Tokens kept of each row"),
       choice_flag("long-text", o.long_text, kLongTextNames, "What becomes of a longer row (default: head)"),
       whole_flag("max-windows", "N", o.max_windows, 1, "The most windows for one row (default: 8)"),
       whole_flag("freeze-layers", "N", o.freeze_layers, 0, "Leave the embeddings and N lower layers as is"),
       real_flag("dropout", "X", o.dropout, Range::below_one, "The encoder's (default: its config's)"),
       real_flag("head-dropout", "X", o.head_dropout, Range::below_one,
                 "The head's (default: the config's)")}};
  group.flags.insert(group.flags.begin(), sources.begin(), sources.end());
  return group;
}

FlagGroup optimiser_flags(TrainOptions& o) {
  Flag epochs = whole_flag("epochs", "N", o.epochs, 1, "Passes over the data");
  epochs.replaces = "max-steps";
  Flag max_steps =
      whole_flag("max-steps", "N", o.max_steps, 1, "The run's length in steps, in place of --epochs");
  max_steps.replaces = "epochs";
  return {
      "Optimiser",
      {epochs, max_steps, whole_flag("batch-size", "N", o.batch_size, 1, "Rows in a step"),
       whole_flag("token-budget", "N", o.token_budget, 1, "Tokens in one pass; larger batches accumulate"),
       real_flag("lr", "X", o.learning_rate, Range::not_negative, "AdamW's peak learning rate"),
       choice_flag("schedule", o.schedule, kScheduleNames, "After the warm-up (default: linear)"),
       real_flag("warmup", "FRACTION", o.warmup, Range::up_to_one,
                 "Of the steps (default: 0.1; 0 if constant)"),
       real_flag("weight-decay", "X", o.weight_decay, Range::not_negative, "Default: 0.01"),
       real_flag("clip", "NORM", o.clip, Range::not_negative,
                 "The largest gradient norm (default: 1; 0: any)"),
       whole_flag("seed", "N", o.seed, 0, "Default: 0"),
       switch_flag("no-shuffle", o.shuffle, "Take the rows in file order"),
       switch_flag("fast", o.fast, "Multiply in int8, and skip the backward pass for easy rows")}};
}

FlagGroup validation_flags(TrainOptions& o) {
  return {
      "Validating and saving",
      {whole_flag("eval-every", "STEPS", o.eval_every, 0, "Default: at the end of each epoch"),
       text_flag("metric", "NAME", o.metric, "What picks the best model, such as f1, auc or loss"),
       whole_flag("patience", "N", o.patience, 0, "Stop after N validations with no gain"),
       switch_flag("no-calibrate", o.calibrate, "Fit no temperature on the validation rows"),
       whole_flag("save-every", "STEPS", o.save_every, 0, "Save the run's state (default: every 5 minutes)"),
       switch_flag("resume", o.resume, "Go on from the state in --out")}};
}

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
  if (result.truncated_rows > 0) {
    text += fmt::format(" ({} cut to the length limit)", with_commas(result.truncated_rows));
  }
  text += fmt::format(": {} in {}, {} tokens/s{}.\n", counted(result.steps, "step"),
                      clock_time(result.train_seconds), with_commas(std::llround(tokens_per_second(result))),
                      result.stopped_early ? ", stopped early" : "");
  return text + fmt::format("Saved the model of step {} in {}\n", with_commas(result.best_step),
                            printable(options.out.string()));
}

}  // namespace tamis::cli

#include "train/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "data/spelling.hpp"
#include "tamis/option_table.hpp"
#include "tasks/kind.hpp"
#include "train/pace.hpp"
#include "train/unlabelled.hpp"

namespace tamis::training {
namespace {

// A new head needs a few hundred steps however few the rows are.
constexpr Index kFewestUsefulSteps = 300;

// The number in an option's field, unless that is left to be chosen.
struct NumberGiven {
  std::optional<double> operator()(double* field) const { return *field; }
  std::optional<double> operator()(std::optional<double>* field) const { return *field; }
  template <class T>
  std::optional<double> operator()(const T& field) const {
    if constexpr (std::is_integral_v<std::remove_pointer_t<T>>) {
      if (*field != 0) return static_cast<double>(*field);
    }
    return std::nullopt;
  }
};

}  // namespace

// Narrow models need, and can stand, a higher rate.
double usual_learning_rate(const TrainOptions& options, const model::Config& config) {
  // Adapters start from nothing, and have few weights to move.
  if (options.lora > 0) return config.hidden <= 512 ? 1e-3 : config.hidden <= 768 ? 3e-4 : 1e-4;
  if (config.hidden <= 256) return 3e-4;
  if (config.hidden <= 512) return 1e-4;
  return config.hidden <= 768 ? 3e-5 : 1e-5;
}

double usual_valid_fraction(double rows) {
  constexpr double kMostHeldOutRows = 5000;
  return std::min(0.1, kMostHeldOutRows / rows);
}

std::string choose_metric(const std::string& asked, Task task) {
  const tasks::Facts& facts = tasks::kind_of(task).facts;
  if (asked.empty()) return std::string(facts.usual_metric);
  const std::vector<std::string_view> known = data::split_at(facts.metrics, " ");
  if (std::ranges::find(known, asked) != known.end()) return asked;
  refuse("@metric {} is not one that this task has: {}", in_quotes(asked),
         fmt::format("{}", fmt::join(known, ", ")));
}

void Plan::set_steps(Index count) {
  steps = count;
  warmup_steps = static_cast<Index>(std::ceil(warmup * static_cast<double>(steps)));
}

double Plan::rate_after(Index steps_taken) const {
  const auto ratio = [](Index part, Index whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  if (steps_taken < warmup_steps) return learning_rate * ratio(steps_taken, warmup_steps);
  return learning_rate *
         (schedule == Schedule::constant ? 1 : ratio(steps - steps_taken, steps - warmup_steps));
}

std::string Plan::summary() const {
  const double epochs = std::round(epoch_at(steps) * 100) / 100;
  return fmt::format("{} of {} ({} epoch{}) at a {} learning rate of {:g}, with {} of warm-up",
                     counted(steps, "step"), counted(batch_size, "row"), epochs, epochs == 1 ? "" : "s",
                     schedule == Schedule::constant ? "constant" : "linearly falling", learning_rate,
                     counted(warmup_steps, "step"));
}

void check_options(const TrainOptions& options) {
  if (options.data.empty()) refuse("there is nothing to train on; give a file with @data");
  if (options.runtime.precision == Precision::int8)
    refuse("@precision int8 is for prediction; train with @fast, or quantize the trained model");
  if (!options.time.empty()) parse_duration(options.time);
  check_unlabelled_options(options);
  if (options.lora == 0 && (options.lora_alpha || !options.lora_targets.empty() || options.lora_merge))
    refuse("{} needs a rank; give one with @lora", MarkedText(options.lora_alpha   ? "@lora_alpha"
                                                              : options.lora_merge ? "@lora_merge"
                                                                                   : "@lora_targets"));
  TrainOptions fields = options;
  for (const Option& option : options_of(fields)) {
    const Option::Range& range = option.range;
    const std::optional<double> value = std::visit(NumberGiven{}, option.field);
    // Written so that NaN fails.
    if (range.words && value && !(*value >= range.least && *value <= range.most && *value < range.below))
      refuse("{} is {}, and must be {}", MarkedText("@" + option.name), *value, range.words);
  }
}

Plan make_plan(const TrainOptions& options, const model::Config& config, Index rows) {
  if (options.freeze_layers > config.layers) {
    refuse("@freeze_layers is {}, but the model has only {} layers", options.freeze_layers, config.layers);
  }
  const auto or_else = [](Index asked, Index usual) { return asked > 0 ? asked : usual; };
  Plan plan{.batch_size = or_else(options.batch_size, rows < 2000 ? 16 : 32),
            .learning_rate = options.learning_rate.value_or(usual_learning_rate(options, config)),
            .schedule = options.schedule,
            .warmup = options.warmup.value_or(options.schedule == Schedule::constant ? 0 : 0.1)};
  plan.steps_per_epoch = ceil_div(rows, plan.batch_size);
  const Index epochs =
      or_else(options.epochs, std::clamp<Index>(ceil_div(kFewestUsefulSteps, plan.steps_per_epoch), 3, 20));
  plan.set_steps(or_else(options.max_steps, epochs * plan.steps_per_epoch));
  plan.eval_every = or_else(options.eval_every, plan.steps_per_epoch);
  return plan;
}

Plan make_plan(const TrainOptions& options, const model::Config& config, Task task, Index rows) {
  Plan plan = make_plan(options, config, rows);
  plan.metric = choose_metric(options.metric, task);
  return plan;
}

}  // namespace tamis::training

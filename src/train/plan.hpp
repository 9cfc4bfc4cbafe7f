// The numbers of a run: the user's options, checked, with a choice made for each one that was left open.
#pragma once

#include <string>

#include "infer/token_rows.hpp"
#include "tamis/train.hpp"

namespace tamis::training {

struct Plan {
  Index batch_size = 0;
  Index steps_per_epoch = 0;
  Index steps = 0;
  Index warmup_steps = 0;
  Index eval_every = 0;
  double learning_rate = 0;
  Schedule schedule = Schedule::linear;
  std::string metric;
  double warmup = 0;  // a share of the steps

  void set_steps(Index count);

  // For the step that follows `steps_taken`, as transformers' schedules have it: a warm-up starts from zero.
  double rate_after(Index steps_taken) const;

  bool validates_at(Index step) const { return step > 0 && (step % eval_every == 0 || step == steps); }
  double epoch_at(Index step) const {
    return static_cast<double>(step) / static_cast<double>(steps_per_epoch);
  }

  // In words, for the user.
  std::string summary() const;
};

// Refuses values that no data could make right, before any file is read.
void check_options(const TrainOptions& options);

// `asked` if the task has that metric, or the task's usual one if it is empty.
std::string choose_metric(const std::string& asked, Task task);

double usual_learning_rate(const TrainOptions& options, const model::Config& config);
double usual_valid_fraction(double rows);

// With no metric.
Plan make_plan(const TrainOptions& options, const model::Config& config, Index rows);
Plan make_plan(const TrainOptions& options, const model::Config& config, Task task, Index rows);

}  // namespace tamis::training

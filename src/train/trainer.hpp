// The training loop: steps, validation, keeping the best model, and saving the state.
#pragma once

#include <chrono>

#include "report/report_log.hpp"
#include "train/learner.hpp"
#include "train/output_folder.hpp"
#include "train/state.hpp"

namespace tamis::training {

// The keys of Progress::logits.
inline constexpr const char* kValidationBefore = "validation_before";
inline constexpr const char* kTrainingBefore = "training_before";
inline constexpr const char* kValidationBest = "validation_best";
inline constexpr const char* kTypicalSize = "typical_size";
inline constexpr const char* kCrossValidated = "cross_validated";

report::Log log_of(const Progress& progress, const Plan& plan);

// Where a run stands among several whose steps are reported as one.
struct Fold {
  Index number = 1;
  Index count = 1;
  Index steps_before = 0;
};

class Trainer {
 public:
  // With a time limit, it changes the number of steps in the job's plan.
  Trainer(Job& job, Backend& backend, const OutputFolder& out, StateHeader header, Fold fold = {});

  // Only the leader of several ranks has the state.
  void resume(const std::optional<SavedState>& state);

  // Ends with the model that was kept in the folder.
  Progress run();

  // Of the weights as they are now. If one is not finite, fails with a message that calls them `what`.
  Stored<float> finite_logits(const infer::TokenRows& rows, std::string_view what);

  Index bytes_sent_a_step() const { return learner_.bytes_sent_a_step(); }

 private:
  using Clock = std::chrono::steady_clock;

  void score_untrained();
  void start_head();

  void finish_step();
  double closing_seconds();
  void keep_to_time(double step_seconds);
  void take_step();
  bool validation_is_due() const;
  void validate();
  bool is_over() const;
  bool keeps_state() const { return job_.options.save_every != TrainOptions::kNeverSave; }
  bool state_is_due() const;
  void save_state();
  void save_log();
  void save_model(const model::Settings& settings);
  [[noreturn]] void diverged(std::string_view what);

  Job& job_;
  Backend& backend_;
  const OutputFolder& out_;
  StateHeader header_;
  Fold fold_;
  Learner learner_;
  Progress progress_;
  Pace pace_;

  std::optional<double> closing_seconds_;
  Clock::time_point last_save_ = Clock::now();
  Clock::time_point last_log_ = Clock::now();
};

}  // namespace tamis::training

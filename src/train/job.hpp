// Everything that a run needs before its first step: the base model, the rows as tokens, and the plan.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>

#include "infer/evaluation.hpp"
#include "model/lora.hpp"
#include "train/pace.hpp"
#include "train/plan.hpp"
#include "train/recipe.hpp"

namespace tamis::training {

// Where the training targets come from, in distillation.
struct Teacher {
  std::string checksum;
  double temperature = 1;
  double augment = 0;  // rows that were made, for each that was given
  Index added_rows = 0;
  // With a weight above 0, the student's projected summary of a row is to match the teacher's.
  double match_hidden = 0;
  Index channels = 0;
  // [rows, outputs + channels]: the teacher's logits, and then its summary.
  std::shared_ptr<Stored<float>> outputs = std::make_shared<Stored<float>>();
  // Fills `outputs` too. Slow, so it is called only when nothing else can refuse the run.
  std::function<data::Targets()> score;
};

struct Job {
  TrainOptions options;  // with the choices that were made for those left open
  Observer& observer;
  model::Source base;
  model::Settings settings;  // of the model to be saved
  bool new_head = true;      // false: the base model's classifier is trained further
  infer::LabelledRows train;
  std::optional<infer::LabelledRows> valid;
  std::optional<infer::LabelledRows> test;
  std::vector<float> class_weights;
  Plan plan;
  std::optional<Teacher> teacher;
  text::Fit fit;
  Method method;
  std::string choices;  // as Recipe::stored
  std::vector<bool>
      kept_rows;  // if the labels have changed: those that have the base model's row of the head
  std::optional<infer::LabelledRows> as_given;  // if `train` has class names too, or a row for each window
  std::vector<std::vector<std::size_t>> folds;  // of those, to cross-validate the head
  std::string labeller;                         // the model that labelled the rows, if one did
  std::optional<TimeLimit> limit;
  bool every_row = false;  // see reads_every_row()

  const infer::LabelledRows& own_rows() const { return as_given ? *as_given : train; }
  // Of the tensors that are trained: see model::Section.
  Index lowest_level() const { return options.freeze_layers > 0 ? options.freeze_layers + 1 : 0; }
  model::Lora lora() const {
    return {options.lora, options.lora_alpha.value_or(2.0 * options.lora), options.lora_targets,
            lowest_level()};
  }
  bool saves_adapter() const { return options.lora > 0 && !options.lora_merge; }
  bool fits_head() const {
    return new_head ? settings.head == Head::mean_norm
                    : std::ranges::find(kept_rows, false) != kept_rows.end();
  }

  // Given `fit`, and the labels and columns in `settings`, adds what follows from the options and the base.
  void complete_settings();

  // Rows to judge the model on. Warns if some are among the training `texts`; `role` names them there.
  infer::LabelledRows read_judged(const fs::path& file, std::string_view role, const data::Texts& texts,
                                  const data::LabelSet& labels, ThreadPool& pool) const;
};

// The task and labels of the training rows, as far as the options leave them open.
data::LabelSet labels_in(const data::Dataset& rows, const TrainOptions& options, Observer& observer);

// Any fault in the files shows here. Each choice made for the user is told to `observer`.
Job prepare_job(const TrainOptions& asked, Observer& observer, Backend& backend, ThreadPool& pool);

}  // namespace tamis::training

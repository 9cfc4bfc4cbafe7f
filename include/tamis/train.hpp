// Fine-tuning: from files of labelled text to a saved classifier.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tamis/metrics.hpp"
#include "tamis/options.hpp"

namespace tamis {

class Cluster;

enum class Head {
  standard,   // the family's own in transformers; "default" on the command line
  cls,        // one dense layer on the first token
  mean,       // one dense layer on the mean of the tokens
  mean_max,   // dense, tanh, dense on the mean and the maximum side by side; one logit for two classes
  mean_norm,  // LayerNorm and one dense layer on the mean; it starts fitted to the encoder, not at random
};

enum class Schedule { linear, constant };

// Only `data` and `out` are needed. What is left unset is chosen, and each choice is reported as a note.
struct TrainOptions {
  std::string model;  // a folder or a Hub name
  std::string revision;
  std::vector<std::filesystem::path> data;
  std::filesystem::path valid;  // empty: rows are held out of `data`
  std::filesystem::path test;   // scored once, with the model that was kept
  std::filesystem::path out;
  TableOptions table;
  std::optional<Task> task;           // unset: told from the label cells
  std::filesystem::path label_names;  // one name a line, in id order
  std::string label_separator;        // each label cell is a list, with this between its labels
  std::string positive;               // with two classes, the label that gets id 1
  std::string group;                  // a column whose rows stay on one side of the held-out split
  std::int64_t limit = 0;             // read only the first so many rows of `data`
  // The share of `data` to hold out when there is no `valid`; 0 trains on all and keeps the last model.
  std::optional<double> valid_fraction;

  std::optional<Head> head;  // unset: the head that `model` already has, else one that suits the rows
  int max_length = 0;
  std::optional<LongText> long_text;  // unset: as `model` was trained, else head
  int max_windows = 0;                // with LongText::windows, the most for one row; 0: 8
  int freeze_layers = 0;              // so many lower layers, and the embeddings with them, are not trained
  std::string class_weights;          // "balanced", or a list such as "spam=5,ham=1"
  int epochs = 0;
  std::int64_t max_steps = 0;  // the length of the run and of its schedule, in place of `epochs`
  int batch_size = 0;          // rows in an optimiser step
  int token_budget = 0;        // tokens in a forward and backward pass; larger batches accumulate
  std::optional<double> learning_rate;
  Schedule schedule = Schedule::linear;
  std::optional<double> warmup;        // a share of the steps; unset: 0.1, or none with a constant schedule
  double weight_decay = 0.01;          // biases and LayerNorm are exempt
  double clip = 1;                     // the largest gradient norm; 0: no clipping
  std::optional<double> dropout;       // the encoder's; unset: as in its config
  std::optional<double> head_dropout;  // unset: as in the config
  std::uint64_t seed = 0;
  bool shuffle = true;
  std::int64_t eval_every = 0;  // steps between validations; 0: at the end of each epoch
  bool eval_before = false;     // score the training and validation rows before training, and again after
  std::string metric;           // the Score that picks the best model; empty: one that suits the task
  int patience = 0;             // stop after so many validations with no gain; 0: never
  bool calibrate = true;        // fit a temperature on the validation rows

  bool resume = false;          // go on from the state in `out`; without one, start from the beginning
  std::int64_t save_every = 0;  // steps between saves of that state; 0: every five minutes
  // As `save_every`: no state is written, not even beside a best model or at an interruption.
  static constexpr std::int64_t kNeverSave = 1'999'999'999;

  RuntimeOptions runtime;
  Observer* observer = nullptr;

  // Multiplies in int8 where that is faster, and skips the backward pass for most rows that the model
  // already gets right, reweighting the rest.
  bool fast = false;

  Cluster* cluster = nullptr;  // the ranks that share each batch; null: this process alone

  // How long the whole call may take, downloads aside: "90s", "10m", "2h" or "1h30m". What is left unset is
  // then chosen to suit it.
  std::string time;
  std::string weight;  // a column that says how much each row of `data` counts

  // With these, `data` needs no labels: a model labels its texts from the names alone.
  std::vector<std::string> classes;
  std::string hypothesis_template;  // as in ZeroShotOptions
  std::string labeller;             // that model; empty: `model`, or the one that is chosen

  // Above 0, the encoder is frozen, and adapters of this rank are trained with the head.
  int lora = 0;
  std::optional<double>
      lora_alpha;  // an adapter's product is scaled by this over the rank; unset: twice the rank
  // The ends of the adapted layers' names, as peft takes them, or "all". Empty: the queries and the values.
  std::vector<std::string> lora_targets;
  bool lora_merge = false;  // save a whole model, and not an adapter
};

struct TrainResult {
  std::string base_model;
  std::int64_t rows = 0;  // trained on; held-out rows are not counted
  std::int64_t steps = 0;
  std::int64_t tokens = 0;
  double train_seconds = 0;  // batching, forward, backward and update; not loading, validation or saving
  double loss = 0;           // the running training loss at the end
  std::int64_t best_step = 0;
  bool stopped_early = false;
  std::int64_t truncated_rows = 0;       // of those trained on
  std::optional<Evaluation> validation;  // of the model that was kept
  std::optional<Evaluation> before;      // the same rows before training
  std::optional<Evaluation> training;    // with `eval_before`: the training rows, by the model that was kept
  std::optional<Evaluation> training_before;
  std::optional<Evaluation> test;
  int ranks = 1;
  std::int64_t bytes_sent_a_step = 0;  // of gradients, by each rank
  std::int64_t added_rows = 0;         // that distillation made from `rows`, and trained on too
  // There were too few rows to hold any out. `validation` then has each training row's score by a head that
  // was fitted on the others, with the encoder as it was before training.
  bool cross_validated = false;
};

// Whatever happens, `options.out` holds a whole model or none, and a whole training state or none.
TrainResult train(const TrainOptions& options);

}  // namespace tamis

// The interface that each file of kinds/ implements. A row's logits and targets are spans that only its task
// reads, so their lengths and meaning are the task's own.
#pragma once

#include "data/labels.hpp"
#include "metrics/curves.hpp"
#include "tamis/message.hpp"
#include "tamis/model.hpp"
#include "tasks/measure.hpp"

namespace tamis::tasks {

struct TargetSheet;

struct Facts {
  Task task;
  TaskInfo info;
  std::string_view problem_type;                                // in config.json; empty if there is none
  std::string_view architecture = "ForSequenceClassification";  // there, after the family's prefix
  std::string_view pipeline = "text-classification";            // in the model card
  std::size_t fewest_labels = 1;
  std::string_view metrics;        // all that it can have, in the order of Metrics::scores, parted by spaces
  std::string_view headlines;      // those that the report shows first
  std::string_view usual_metric;   // picks the best model
  std::string_view budget_metric;  // what quantizing may lose points of
  double probe_freedom = 30;       // see training::Probe
};

struct FoundLabels {
  std::vector<std::string> names;
  MarkedText description;  // what the user is told
};

// What a row should give, and how much each label counts.
struct Wanted {
  Floats targets;
  Floats weights;  // empty: 1 for all

  double weighted(std::size_t id) const { return (weights.empty() ? 1.0 : weights[id]) * targets[id]; }
};

// Each is a constant, so none is ever destroyed.
class Kind {
 public:
  constexpr explicit Kind(const Facts& own) : facts(own) {}

  const Facts facts;

  // Whether this is the task for cells that look like `cells`. Later kinds are asked first.
  virtual bool suits(const data::Dataset& dataset, data::LabelKind cells) const = 0;
  // `cells` is unset if the user chose the task, so that nothing was guessed.
  virtual FoundLabels find_labels(const data::Dataset& dataset, std::optional<data::LabelKind> cells,
                                  const data::LabelOptions& options) const = 0;
  virtual void read_targets(TargetSheet& sheet) const = 0;

  // A batch's loss is the sum of its rows' losses over the sum of their shares, which equals torch's with
  // reduction="mean". `gradient` gets the derivative by each logit.
  virtual double loss(Floats logits, const Wanted& wanted, std::span<float> gradient) const = 0;
  virtual double share(const Wanted& wanted) const { return static_cast<double>(wanted.targets.size()); }
  // Of a label that `count` of the rows have, where `present` labels occur at all.
  virtual double balanced_weight(double /*count*/, double /*rows*/, double /*present*/) const { return 1; }

  // Fills `labels` and `scores`. Prediction and evaluation share this, so they agree.
  virtual Prediction decide(Floats logits, const DecisionRule& rule) const = 0;
  virtual std::vector<OutputColumn> columns(const ModelInfo& model, ColumnChoice choice) const = 0;

  // In id order.
  virtual std::vector<int> true_labels(Floats /*targets*/) const { return {}; }
  // The scores, in no particular order, of at least one row.
  virtual Metrics measure(const Scored& scored) const = 0;
  virtual double fit_temperature(const Scored& /*scored*/) const { return 1; }
  virtual std::vector<float> fit_thresholds(const Scored& /*scored*/) const { return {}; }
  // The size of a mistake in the report; negative if there is none at this label.
  virtual float error(const metrics::Outcomes& /*outcomes*/, std::size_t /*row*/,
                      std::size_t /*label*/) const {
    return -1;
  }
  // What the audit ranks rows by. Unless overridden, the largest difference at any label.
  virtual float doubt(Floats scores, Floats targets) const;
};

double log_sum_exp(Floats logits);

// In the order of the enumeration.
std::span<const Kind* const> all_kinds();
const Kind& kind_of(Task task);

// The task of a transformers head, whose config.json may not state one.
Task task_of_head(std::optional<Task> stated, std::size_t labels);

// The parts of a table of predictions. They refer to `model`, which must outlive them.
OutputColumn score_column(std::string name, std::size_t id);
// The names of the chosen labels, with commas between them.
OutputColumn chosen_column(std::string name, const ModelInfo& model);

std::vector<OutputColumn> column_for_each_label(const ModelInfo& model, const std::string& prefix,
                                                OutputColumn (*make)(std::string name, std::size_t id));
std::vector<OutputColumn> label_and_scores(const ModelInfo& model);

}  // namespace tamis::tasks

// Any number of labels a row: a sigmoid and a threshold for each. Targets lie from 0 to 1.
#include "base/notes.hpp"
#include "data/spelling.hpp"
#include "tasks/classification.hpp"
#include "tasks/labels.hpp"

namespace tamis::tasks {
namespace {

// Whether the only column holds one label's zeros and ones, which must not be read as label ids.
bool is_one_labels_column(const TargetSheet& sheet) {
  const bool named = std::ranges::any_of(sheet.labels.names, [&](const std::string& name) {
    return data::column_key(name) == data::column_key(sheet.dataset.label_columns[0]);
  });
  const bool shares = std::ranges::all_of(sheet.dataset.label_cells, [](const std::string& cell) {
    const std::optional<double> number = data::parse_number(data::trimmed(cell), /*decimal_comma=*/true);
    return number ? *number >= 0 && *number <= 1 : data::parse_flag(cell).has_value();
  });
  return sheet.targets.width == 1 ? named || (shares && !sheet.labels.named) : named && shares;
}

bool mark(TargetSheet& sheet, std::size_t row, std::string_view label) {
  std::optional<std::size_t> id = sheet.index.by_name(label);
  if (!id) {
    id = sheet.index.by_number(label);
    sheet.used_ids = sheet.used_ids || id;
  }
  if (id) sheet.at(row, *id) = 1;
  return id.has_value();
}

void read_list(TargetSheet& sheet, std::size_t row, bool indicators) {
  const std::string_view cell = required_label(sheet.dataset, row);
  // The separator that a model was trained with may not be known, and a name may hold a comma.
  const bool whole =
      cell.find_first_not_of("0123456789,") != std::string_view::npos && sheet.index.by_name(cell);
  const auto items =
      whole ? std::vector{std::string(cell)} : data::split_labels(cell, sheet.labels.separator);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (indicators) {
      sheet.at(row, i) = data::label_key(items[i]) == "1" ? 1 : 0;
    } else if (!mark(sheet, row, items[i])) {
      for (const std::string_view word : data::split_at(items[i], " ")) {
        if (!word.empty() && !mark(sheet, row, word)) sheet.refuse_unseen(row, items[i]);
      }
    }
  }
}

void read_lists(TargetSheet& sheet) {
  const bool indicators = indicator_width(sheet.dataset) == sheet.targets.width;
  std::vector<std::size_t> empty;
  for (std::size_t row = 0; row < sheet.targets.rows; ++row)
    data::trimmed(sheet.dataset.label_cell(row)).empty() ? empty.push_back(row)
                                                         : read_list(sheet, row, indicators);
  if (empty.empty()) return;
  warn(sheet.observer, "{}: an empty label cell is taken to mean that no label applies ({})",
       sheet.dataset.where(empty.front()), counted(empty.size(), "row"));
}

// A soft label counts from 0.5 up.
std::vector<int> marked_labels(Floats targets) { return ids_reaching(targets, 0.5F); }

OutputColumn indicator_column(std::string name, std::size_t id) {
  return {std::move(name), [id](const Prediction& row) {
            return std::ranges::count(row.labels, static_cast<int>(id)) > 0 ? "1" : "0";
          }};
}

class MultiLabel : public Classification {
 public:
  using Classification::Classification;

  bool suits(const data::Dataset& /*dataset*/, data::LabelKind cells) const override {
    return cells == data::LabelKind::lists || cells == data::LabelKind::columns;
  }

  FoundLabels find_labels(const data::Dataset& dataset, std::optional<data::LabelKind> /*cells*/,
                          const data::LabelOptions& options) const override {
    const auto kind = dataset.label_columns.size() > 1 ? data::LabelKind::columns : data::LabelKind::lists;
    const std::vector<std::string> names = find_names(dataset, kind, options).names;
    return {names, worded("the task is multi-label, with {}: {}@[; @task chooses another@]",
                          counted(names.size(), "label"), quoted_list(names))};
  }

  void read_targets(TargetSheet& sheet) const override {
    const bool by_column = sheet.dataset.label_columns.size() > 1 || is_one_labels_column(sheet);
    by_column ? sheet.read_columns(/*shares=*/true) : read_lists(sheet);
    sheet.targets.labels_of = marked_labels;
  }

  double loss(Floats logits, const Wanted& wanted, std::span<float> gradient) const override {
    double total = 0;
    for (std::size_t id = 0; id < logits.size(); ++id)
      total += binary_cross_entropy(logits[id], 1 - wanted.targets[id], wanted.weighted(id), gradient[id]);
    return total;
  }

  // The label's negative rows over its positive ones.
  double balanced_weight(double count, double rows, double /*present*/) const override {
    return (rows - count) / count;
  }

  Prediction decide(Floats logits, const DecisionRule& rule) const override {
    Prediction prediction;
    for (int id = 0; id < std::ssize(logits); ++id) {
      const float score = prediction.scores.emplace_back(sigmoid(logits[id] / rule.temperature));
      if (score > (rule.thresholds.empty() ? 0.5F : rule.thresholds[id])) prediction.labels.push_back(id);
    }
    return prediction;
  }

  std::vector<OutputColumn> columns(const ModelInfo& model, ColumnChoice choice) const override {
    if (choice == ColumnChoice::both) return label_and_scores(model);
    return column_for_each_label(model, "", choice == ColumnChoice::label ? indicator_column : score_column);
  }

  std::vector<int> true_labels(Floats targets) const override { return marked_labels(targets); }

  metrics::CrossEntropy entropy(Floats logits, Floats targets, double temperature) const override {
    const auto labels = static_cast<double>(logits.size());
    metrics::CrossEntropy mean;
    for (std::size_t id = 0; id < logits.size(); ++id) {
      const auto [value, slope, curvature] = metrics::sigmoid_entropy(logits[id], targets[id], temperature);
      mean = {mean.loss + value / labels, mean.slope + slope / labels, mean.curvature + curvature / labels};
    }
    return mean;
  }

  std::vector<float> fit_thresholds(const Scored& scored) const override {
    const metrics::Outcomes outcomes = outcomes_of(scored);
    std::vector<float> thresholds(scored.labels.size());
    for (std::size_t id = 0; id < thresholds.size(); ++id)
      thresholds[id] = metrics::best_threshold(outcomes.scored_for(id));
    return thresholds;
  }

  float error(const metrics::Outcomes& outcomes, std::size_t row, std::size_t label) const override {
    if (outcomes.chosen(row, label) == outcomes.has(row, label)) return -1;
    return outcomes.has(row, label) ? 1 - outcomes.score(row, label) : outcomes.score(row, label);
  }
};

}  // namespace

const Kind& multi_label() {
  static constexpr MultiLabel kKind({.task = Task::multi_label,
                                     .info = {.name = "multi-label", .probabilities = true},
                                     .problem_type = "multi_label_classification",
                                     .metrics = "loss accuracy f1 auc precision recall average_precision "
                                                "micro_f1 micro_precision micro_recall calibration_error",
                                     .headlines = "average_precision auc micro_f1 f1",
                                     .usual_metric = "average_precision",
                                     .budget_metric = "average_precision"});
  return kKind;
}

}  // namespace tamis::tasks

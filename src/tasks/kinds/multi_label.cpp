// Any number of labels a row: a sigmoid and a threshold for each. Targets lie from 0 to 1.
#include "base/notes.hpp"
#include "data/literal.hpp"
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
  bool shares = true;
  for (std::size_t row = 0; row < sheet.targets.rows && shares; ++row) {
    const std::string_view cell = data::label_text(sheet.dataset, row);
    const std::optional<double> number = data::parse_number(cell, /*decimal_comma=*/true);
    shares = number ? *number >= 0 && *number <= 1 : data::parse_flag(cell).has_value();
  }
  return sheet.targets.width == 1 ? named || (shares && !sheet.labels.named) : named && shares;
}

// Marks all of `labels` or, if one is unknown, none.
bool mark_all(TargetSheet& sheet, std::size_t row, std::vector<std::string_view> labels, double score = 1) {
  for (std::string_view& label : labels) label = data::trimmed(label);
  std::erase(labels, "");
  const auto is_known = [&](std::string_view label) {
    return sheet.index.by_name(label) || sheet.index.by_number(label);
  };
  if (!std::ranges::all_of(labels, is_known)) return false;
  for (const std::string_view label : labels)
    sheet.at(row, sheet.id_of(label).value_or(0)) = static_cast<float>(score);
  return true;
}

// The separator that a model was trained with may not be known, and a name may hold a comma.
bool mark_item(TargetSheet& sheet, std::size_t row, const data::ListedLabel& item) {
  return mark_all(sheet, row, {item.name}, item.score) ||
         mark_all(sheet, row, data::split_at(item.name, " "), item.score) ||
         mark_all(sheet, row, data::split_at(item.name, "#"), item.score);
}

// Labels that the user listed, or that a model has, may have brackets or quotes in their names: "(a" and
// "b)".
bool mark_pieces(TargetSheet& sheet, std::size_t row, std::string_view cell) {
  if (!sheet.labels.separator.empty() && mark_all(sheet, row, data::split_at(cell, sheet.labels.separator)))
    return true;
  return mark_all(sheet, row, data::split_at(cell, ",")) ||
         (cell.starts_with('[') &&
          mark_all(sheet, row, data::split_at(cell.substr(1, cell.size() - 2), ",")));
}

void read_list(TargetSheet& sheet, std::size_t row, bool indicators) {
  const std::string_view cell = required_label(sheet.dataset, row);
  if (indicators) {
    const std::vector<double> values = positional_values(data::read_label_list(cell, sheet.labels.separator));
    for (std::size_t id = 0; id < values.size(); ++id) sheet.at(row, id) = static_cast<float>(values[id]);
    return;
  }
  if (cell.find_first_not_of("0123456789,") != std::string_view::npos && sheet.index.by_name(cell)) {
    mark_all(sheet, row, {cell});
    return;
  }
  const bool quoted = cell.starts_with('\'') || cell.starts_with('"');
  if ((quoted || data::is_enclosed(cell)) && mark_pieces(sheet, row, cell)) return;
  for (const data::ListedLabel& item : required_list(sheet.dataset, row, sheet.labels.separator).items) {
    if (item.score > 0 && !mark_item(sheet, row, item)) sheet.refuse_unseen(row, item.name);
  }
}

void read_lists(TargetSheet& sheet) {
  const bool indicators = sheet.has_indicators();
  RowList empty;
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

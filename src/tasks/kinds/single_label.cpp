// One class a row: a softmax, or for two classes a sigmoid of one logit. Targets are the classes' shares.
#include <numeric>

#include "base/notes.hpp"
#include "data/label_column.hpp"
#include "data/spelling.hpp"
#include "tasks/classification.hpp"
#include "tasks/labels.hpp"

namespace tamis::tasks {
namespace {

void place_positive(std::vector<std::string>& names, const data::LabelOptions& options, bool order_is_given) {
  const auto means_yes = [](const std::string& name) {
    return data::label_key(name) == "1" || data::parse_flag(name) == true;
  };
  if (options.positive.empty()) {
    if (!order_is_given && means_yes(names[0]) && !means_yes(names[1])) std::swap(names[0], names[1]);
    return;
  }
  const std::optional<std::size_t> id = data::LabelIndex(names).by_name(options.positive);
  if (!id)
    refuse("@positive {} is not a label; give one of {}", in_quotes(options.positive), quoted_list(names));
  if (id == 1U) return;
  if (!options.names_file.empty()) {
    refuse("@positive {} needs id 1, but {} gives it id 0; leave one of the two out",
           in_quotes(options.positive), options.names_file.string());
  }
  std::swap(names[0], names[1]);
}

// `what` is where the shares came from.
void normalise_shares(TargetSheet& sheet, std::string_view what) {
  for (std::size_t row = 0; row < sheet.targets.rows; ++row) {
    const Floats values = sheet.values.view(row * sheet.targets.width, sheet.targets.width);
    const float sum = std::accumulate(values.begin(), values.end(), 0.0F);
    if (std::abs(sum - 1) > static_cast<float>(data::kShareTolerance)) {
      refuse("{}: the {} add up to {}, not to 1 as the shares of classes do; check @label and @task",
             sheet.dataset.where(row), what, sum);
    }
    for (std::size_t id = 0; id < values.size(); ++id) sheet.at(row, id) /= sum;
  }
}

bool has_lists(const TargetSheet& sheet) {
  std::vector<data::DistinctCell> cells = data::distinct_cells(sheet.dataset);
  std::erase_if(cells, [&](const data::DistinctCell& cell) { return sheet.index.by_name(cell.text); });
  return !cells.empty() && data::are_written_lists(cells);
}

// Lists of one class each, of the classes' shares by name, or of their shares by position.
void read_listed_classes(TargetSheet& sheet) {
  const bool indicators = sheet.has_indicators();
  for (std::size_t row = 0; row < sheet.targets.rows; ++row) {
    const std::string_view cell = required_label(sheet.dataset, row);
    if (const auto named = sheet.index.by_name(cell)) {
      sheet.at(row, *named) = 1;
    } else if (indicators) {
      const std::vector<double> values = positional_values(data::read_label_list(cell));
      for (std::size_t id = 0; id < values.size(); ++id) sheet.at(row, id) = static_cast<float>(values[id]);
    } else {
      for (const data::ListedLabel& item : required_classes(sheet.dataset, row, /*lists=*/true).items) {
        if (item.score == 0) continue;
        const std::optional<std::size_t> id = sheet.id_of(item.name);
        if (!id) sheet.refuse_unseen(row, item.name);
        sheet.at(row, *id) += static_cast<float>(item.score);
      }
    }
  }
  normalise_shares(sheet, "label's values");
}

// The share of the class "1", or else of id 1, that a cell gives with two classes.
std::optional<double> binary_share(const TargetSheet& sheet, std::string_view cell, bool all_numbers) {
  const bool zero_and_one = sheet.index.by_name("0") && sheet.index.by_name("1");
  if (sheet.targets.width != 2 || (sheet.index.names_are_numbers() && !zero_and_one)) return std::nullopt;
  const std::optional<double> number = data::parse_number(cell, /*decimal_comma=*/true);
  if (number && all_numbers && *number > 0 && *number < 1) return number;
  const std::optional<bool> flag = data::parse_flag(cell);
  if (flag && (zero_and_one || !sheet.labels.named)) return *flag ? 1 : 0;
  return std::nullopt;
}

// Row `with_id` has an id in a column that also has words. If one of those is no label, it is the fault.
[[noreturn]] void refuse_mixture(const TargetSheet& sheet, std::size_t with_id) {
  for (std::size_t row = 0; row < sheet.targets.rows; ++row) {
    const std::string_view cell = data::label_text(sheet.dataset, row);
    if (!sheet.index.by_name(cell) && !sheet.index.by_number(cell)) sheet.refuse_unseen(row, cell);
  }
  refuse("{}: the label {} is a number, but other rows have names; use only names or only ids",
         sheet.dataset.where(with_id), in_quotes(sheet.dataset.label_cell(with_id)));
}

void read_classes(TargetSheet& sheet) {
  // Of two classes, a row may have a share.
  const auto choose = [&](std::size_t row, std::size_t id) {
    if (sheet.targets.width > 2) return sheet.add_class(id);
    sheet.at(row, id) = 1;
  };
  bool all_numbers = true;
  for (std::size_t row = 0; row < sheet.targets.rows; ++row)
    all_numbers &= data::parse_number(required_label(sheet.dataset, row), /*decimal_comma=*/true).has_value();
  for (std::size_t row = 0; row < sheet.targets.rows; ++row) {
    const std::string_view cell = data::label_text(sheet.dataset, row);
    if (const auto named = sheet.index.by_name(cell)) {
      choose(row, *named);
    } else if (const auto id = all_numbers ? sheet.index.by_number(cell) : std::nullopt) {
      choose(row, *id);
      sheet.used_ids = true;
    } else if (const auto share = binary_share(sheet, cell, all_numbers)) {
      const std::size_t positive = sheet.index.by_name("1").value_or(1);
      sheet.at(row, positive) = static_cast<float>(*share);
      sheet.at(row, 1 - positive) = static_cast<float>(1 - *share);
    } else if (all_numbers || !sheet.index.by_number(cell)) {
      sheet.refuse_unseen(row, cell);
    } else {
      refuse_mixture(sheet, row);
    }
  }
}

class SingleLabel : public Classification {
 public:
  using Classification::Classification;

  bool suits(const data::Dataset& /*dataset*/, data::LabelKind cells) const override {
    return cells == data::LabelKind::classes || cells == data::LabelKind::soft;
  }

  FoundLabels find_labels(const data::Dataset& dataset, std::optional<data::LabelKind> cells,
                          const data::LabelOptions& options) const override {
    auto [kind, names] = find_names(dataset, cells ? *cells : find_label_kind(dataset, options), options);
    if (names.size() != 2) return {names, worded("{} classes: {}", names.size(), quoted_list(names))};
    place_positive(names, options,
                   kind == data::LabelKind::columns || !options.names_file.empty() ||
                       (dataset.declared.ordered && names == dataset.declared.names));
    if (kind != data::LabelKind::soft)
      return {names,
              worded("2 classes: {}; the positive one is {}", quoted_list(names), in_quotes(names[1]))};
    return {names, worded("the labels lie from 0 to 1, so they are soft labels for the classes {}, with {} "
                          "positive; @task regression takes them as values",
                          quoted_list(names), in_quotes(names[1]))};
  }

  void read_targets(TargetSheet& sheet) const override {
    if (sheet.dataset.label_columns.size() > 1) {
      sheet.read_columns(/*shares=*/true);
      normalise_shares(sheet, "label columns");
    } else if (has_lists(sheet)) {
      read_listed_classes(sheet);
    } else {
      read_classes(sheet);
    }
    sheet.targets.labels_of = [](Floats row) { return ids_reaching(row, std::ranges::max(row)); };
  }

  double loss(Floats logits, const Wanted& wanted, std::span<float> gradient) const override {
    if (logits.size() == 1)
      return binary_cross_entropy(logits[0], wanted.weighted(0), wanted.weighted(1), gradient[0]);
    const double log_sum = log_sum_exp(logits);
    const double row_share = share(wanted);
    double total = 0;
    for (std::size_t id = 0; id < logits.size(); ++id) {
      total += wanted.weighted(id) * (log_sum - logits[id]);
      gradient[id] = static_cast<float>(row_share * std::exp(logits[id] - log_sum) - wanted.weighted(id));
    }
    return total;
  }

  double share(const Wanted& wanted) const override {
    double total = 0;
    for (std::size_t id = 0; id < wanted.targets.size(); ++id) total += wanted.weighted(id);
    return total;
  }

  // As in scikit-learn.
  double balanced_weight(double count, double rows, double present) const override {
    return rows / present / count;
  }

  // Of equal scores the lowest id wins.
  Prediction decide(Floats logits, const DecisionRule& rule) const override {
    std::vector<float> scores;
    if (logits.size() == 1) {
      scores = {sigmoid(-logits[0] / rule.temperature), sigmoid(logits[0] / rule.temperature)};
    } else {
      const double top = std::ranges::max(logits);
      std::vector<double> shares(logits.size());
      double sum = 0;
      for (std::size_t id = 0; id < logits.size(); ++id)
        sum += shares[id] = std::exp((logits[id] - top) / rule.temperature);
      scores.reserve(shares.size());
      for (const double one : shares) scores.push_back(static_cast<float>(one / sum));
    }
    return {{static_cast<int>(std::ranges::max_element(scores) - scores.begin())}, std::move(scores)};
  }

  // Named after the training file's column, so that a submission file needs no editing.
  std::vector<OutputColumn> columns(const ModelInfo& model, ColumnChoice choice) const override {
    // A column with no name is known only by its number.
    const bool named = model.label_columns.size() == 1 &&
                       model.label_columns[0].find_first_not_of("0123456789") != std::string::npos;
    const std::string column = named ? model.label_columns[0] : "label";
    if (choice == ColumnChoice::label) return {chosen_column(column, model)};
    // A column such as `toxic` that holds 0 and 1 gets the score of "1". Under the heading `label`, that
    // would pass for a label.
    const bool indicator = std::ranges::is_permutation(model.labels, std::vector<std::string>{"0", "1"});
    if (choice == ColumnChoice::automatic && indicator && data::folded(column) != "label")
      choice = ColumnChoice::scores;
    if (choice != ColumnChoice::scores) return label_and_scores(model);
    if (indicator) return {score_column(column, model.labels[1] == "1" ? 1 : 0)};
    return column_for_each_label(model, "", score_column);
  }

  // A soft label counts from 0.5 up.
  std::vector<int> true_labels(Floats targets) const override {
    if (targets.size() == 2) return {targets[1] >= 0.5F ? 1 : 0};
    return {static_cast<int>(std::ranges::max_element(targets) - targets.begin())};
  }

  metrics::CrossEntropy entropy(Floats logits, Floats targets, double temperature) const override {
    return logits.size() == 1 ? metrics::sigmoid_entropy(logits[0], targets.back(), temperature)
                              : metrics::softmax_entropy(logits, targets, temperature);
  }

  float error(const metrics::Outcomes& outcomes, std::size_t row, std::size_t label) const override {
    return outcomes.chosen(row, label) && !outcomes.has(row, label) ? outcomes.score(row, label) : -1;
  }

  // The total variation distance.
  float doubt(Floats scores, Floats targets) const override {
    double total = 0;
    for (std::size_t id = 0; id < scores.size(); ++id)
      total += std::max(double{targets[id]} - scores[id], 0.0);
    return static_cast<float>(total);
  }
};

}  // namespace

const Kind& single_label() {
  static constexpr SingleLabel kKind(
      {.task = Task::single_label,
       .info = {.name = "single-label", .probabilities = true, .exclusive = true},
       .problem_type = "single_label_classification",
       .fewest_labels = 2,
       .metrics = "loss accuracy f1 auc precision recall average_precision mcc micro_f1 micro_precision "
                  "micro_recall calibration_error",
       .headlines = "accuracy f1 auc average_precision",
       .usual_metric = "f1",
       .budget_metric = "accuracy"});
  return kKind;
}

}  // namespace tamis::tasks

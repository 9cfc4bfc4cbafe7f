// Names predictions after the training file's columns, so that a submission file needs no editing.
#include "prediction_columns.hpp"

#include <algorithm>
#include <cctype>
#include <optional>

#include "rows.hpp"

namespace tamis::cli {
namespace {

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

// The training file's one label column. A column with no name is known only by its number.
std::string label_column(const ModelInfo& model) {
  const bool named = model.label_columns.size() == 1 &&
                     model.label_columns[0].find_first_not_of("0123456789") != std::string::npos;
  return named ? model.label_columns[0] : "label";
}

// For a model of a column such as `toxic` that holds 0 and 1, the id of the label "1".
std::optional<std::size_t> id_of_one(const ModelInfo& model) {
  if (model.task != Task::single_label || model.labels.size() != 2) return std::nullopt;
  if (model.labels[0] == "0" && model.labels[1] == "1") return 1;
  if (model.labels[0] == "1" && model.labels[1] == "0") return 0;
  return std::nullopt;
}

PredictionColumn score_column(std::string name, std::size_t id) {
  return {std::move(name), [id](const Prediction& row) { return number_cell(row.scores[id]); }};
}

PredictionColumn chosen_column(std::string name, const ModelInfo& model) {
  return {std::move(name), [&model](const Prediction& row) {
            std::string cell;
            for (const int id : row.labels) cell.append(cell.empty() ? "" : ",").append(model.labels[id]);
            return cell;
          }};
}

PredictionColumn indicator_column(std::string name, std::size_t id) {
  return {std::move(name), [id](const Prediction& row) {
            return std::count(row.labels.begin(), row.labels.end(), static_cast<int>(id)) > 0 ? "1" : "0";
          }};
}

Columns resolve_columns(const ModelInfo& model, Columns choice) {
  if (model.task == Task::regression) return Columns::scores;
  if (choice != Columns::automatic) return choice;
  // A probability under the heading `label` would pass for a label.
  const bool indicator = id_of_one(model) && lower_case(label_column(model)) != "label";
  return indicator || model.task == Task::multi_label ? Columns::scores : Columns::both;
}

}  // namespace

std::vector<PredictionColumn> prediction_columns(const ModelInfo& model, Columns choice, bool logits) {
  std::vector<PredictionColumn> columns;
  const auto for_each_label = [&](const std::string& prefix, auto make) {
    for (std::size_t id = 0; id < model.labels.size(); ++id)
      columns.push_back(make(prefix + model.labels[id], id));
  };
  choice = resolve_columns(model, choice);
  const std::optional<std::size_t> one = id_of_one(model);
  if (choice == Columns::both) {
    columns.push_back(chosen_column("label", model));
    for_each_label("score_", score_column);
  } else if (choice == Columns::label && model.task == Task::multi_label) {
    for_each_label("", indicator_column);
  } else if (choice == Columns::label) {
    columns.push_back(chosen_column(label_column(model), model));
  } else if (one) {
    columns.push_back(score_column(label_column(model), *one));
  } else {
    for_each_label("", score_column);
  }
  if (!logits) return columns;

  // A head with one logit for two labels gives the second label's; the first's is then 0.
  for_each_label("logit_", [&](std::string name, std::size_t id) {
    return PredictionColumn{std::move(name), [id](const Prediction& row) {
                              const std::size_t implied = row.scores.size() - row.logits.size();
                              return number_cell(id < implied ? 0 : row.logits[id - implied]);
                            }};
  });
  return columns;
}

}  // namespace tamis::cli

// The columns of a table of predictions.
#include <fmt/format.h>

#include "tasks/kind.hpp"

namespace tamis::tasks {

OutputColumn score_column(std::string name, std::size_t id) {
  return {std::move(name), [id](const Prediction& row) { return fmt::to_string(row.scores[id]); }};
}

OutputColumn chosen_column(std::string name, const ModelInfo& model) {
  return {std::move(name), [&model](const Prediction& row) {
            std::string cell;
            for (const int id : row.labels) cell.append(cell.empty() ? "" : ",").append(model.labels[id]);
            return cell;
          }};
}

std::vector<OutputColumn> column_for_each_label(const ModelInfo& model, const std::string& prefix,
                                                OutputColumn (*make)(std::string name, std::size_t id)) {
  std::vector<OutputColumn> columns;
  for (const std::string& label : model.labels) columns.push_back(make(prefix + label, columns.size()));
  return columns;
}

std::vector<OutputColumn> label_and_scores(const ModelInfo& model) {
  std::vector<OutputColumn> columns = column_for_each_label(model, "score_", score_column);
  columns.insert(columns.begin(), chosen_column("label", model));
  return columns;
}

}  // namespace tamis::tasks

std::vector<tamis::OutputColumn> tamis::output_columns(const ModelInfo& model, ColumnChoice choice,
                                                       bool logits) {
  std::vector<OutputColumn> columns = tasks::kind_of(model.task).columns(model, choice);
  if (model.abstention && choice != ColumnChoice::scores) {
    columns.push_back({"abstained", [](const Prediction& row) { return row.abstained ? "1" : "0"; }});
    columns.push_back({"novelty", [](const Prediction& row) { return fmt::to_string(row.novelty); }});
  }
  for (std::size_t id = 0; logits && id < model.labels.size(); ++id) {
    // A head with one logit for two labels gives the second label's; the first's is then 0.
    columns.push_back({"logit_" + model.labels[id], [id](const Prediction& row) {
                         const std::size_t implied = row.scores.size() - row.logits.size();
                         return fmt::to_string(id < implied ? 0 : row.logits[id - implied]);
                       }});
  }
  return columns;
}

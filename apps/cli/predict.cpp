// tamis predict: labels and scores for each row.
#include <fmt/core.h>

#include "command.hpp"
#include "layout.hpp"
#include "rows.hpp"

namespace tamis::cli {
namespace {

JsonValue label_json(const ModelInfo& model, const Prediction& row) {
  const TaskInfo& task = describe_task(model.task);
  if (!task.probabilities) return row.scores.size() == 1 ? JsonValue(row.scores[0]) : row.scores;
  std::vector<std::string> names;
  names.reserve(row.labels.size());
  for (const int id : row.labels) names.push_back(model.labels[id]);
  return task.exclusive ? names.at(0) : JsonValue(names);
}

JsonObject prediction_json(const ModelInfo& model, const Prediction& row, bool logits) {
  JsonObject scores;
  for (std::size_t id = 0; id < row.scores.size(); ++id)
    scores.emplace_back(model.labels[id], row.scores[id]);
  JsonObject fields{{"label", label_json(model, row)}, {"scores", scores}};
  if (logits) fields.emplace_back("logits", row.logits);
  if (model.cascade) fields.emplace_back("handed_on", row.handed_on);
  return fields;
}

// "positive 0.9987  The text, shortened"
std::string prediction_summary(const ModelInfo& model, const Prediction& row, const Text& text, bool logits) {
  constexpr std::size_t kTextBytes = 72;
  constexpr std::size_t kWidestLabel = 24;
  std::size_t width = 1;
  for (const std::string& label : model.labels) width = std::max(width, display_width(label));
  const TaskInfo& task = describe_task(model.task);
  width = task.exclusive ? std::min(width, kWidestLabel) : 1;

  std::string summary;
  for (std::size_t id = 0; id < row.scores.size(); ++id) {
    const bool chosen = std::count(row.labels.begin(), row.labels.end(), static_cast<int>(id)) > 0;
    if (chosen || !task.probabilities) {
      summary += fmt::format("{:<{}} {:.4f}  ", model.labels[id], width, row.scores[id]);
    }
  }
  if (summary.empty()) summary = "(no label)  ";
  if (logits) summary += fmt::format("logits {}  ", JsonValue(row.logits).text());
  if (!text.second) return summary + shortened(text.first, kTextBytes);
  return summary + shortened(text.first, kTextBytes / 2) + " | " + shortened(*text.second, kTextBytes / 2);
}

}  // namespace

void predict_command(const Parser& parse, Console& console) {
  RowSettings rows{.load = {.observer = &console}};
  ColumnChoice choice = ColumnChoice::automatic;
  bool logits = false;
  const Spellings<ColumnChoice> choices{{"auto", ColumnChoice::automatic},
                                        {"label", ColumnChoice::label},
                                        {"scores", ColumnChoice::scores},
                                        {"both", ColumnChoice::both}};
  const Usage usage{.examples =
                        "  echo 'A joy from start to finish.' | tamis predict my-model\n"
                        "  tamis predict my-model reviews.csv --text review --json\n"
                        "  tamis predict my-model test.csv --keep id --out submission.csv",
                    .groups = row_flags(rows, {{"columns", choice_of(choice, choices), "",
                                                "What a CSV or TSV file holds (default: auto)"},
                                               {"logits", &logits, "", "Add the raw logits"}})};
  if (!parse(usage)) return;
  RowStream stream(rows, console);
  const Model model = Model::load(rows.model, rows.load);
  model.require_classifier();
  const ModelInfo& info = model.info();
  const std::vector<OutputColumn> columns = output_columns(info, choice, logits);

  RowWork work{.text_columns = info.text_columns, .cascade = info.cascade.has_value()};
  for (const OutputColumn& column : columns) work.columns.push_back(column.name);
  if (stream.format() == RowFormat::json_lines) work.columns = {"label", "scores", "logits"};
  if (stream.format() == RowFormat::json_lines && info.cascade) work.columns.emplace_back("handed_on");
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (const Prediction& row : model.predict(texts)) {
      RowResult result{.truncated = row.truncated, .handed_on = row.handed_on};
      if (stream.format() == RowFormat::json_lines) {
        result.fields = prediction_json(info, row, logits);
      } else if (stream.format() == RowFormat::terminal) {
        result.summary = prediction_summary(info, row, texts[results.size()], logits);
      } else {
        for (const OutputColumn& column : columns) result.cells.push_back(column.cell(row));
      }
      results.push_back(std::move(result));
    }
    return results;
  };
  stream.run(work);
}

}  // namespace tamis::cli

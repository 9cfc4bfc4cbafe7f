// tamis predict: labels and scores for each row.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "command.hpp"
#include "entities.hpp"
#include "layout.hpp"
#include "rows.hpp"
#include "tamis/error.hpp"
#include "zero_shot.hpp"

namespace tamis::cli {
namespace {

JsonValue label_json(const ModelInfo& model, const Prediction& row) {
  const TaskInfo& task = describe_task(model.task);
  if (row.abstained) return {};
  if (!task.probabilities || model.bare_score)
    return row.scores.size() == 1 ? JsonValue(row.scores[0]) : row.scores;
  std::vector<std::string> names;
  names.reserve(row.labels.size());
  for (const int id : row.labels) names.push_back(model.labels[id]);
  return task.exclusive ? names.at(0) : JsonValue(names);
}

// The labels that are shown: the `top_k` best in their order, or with 0 all in the model's.
std::vector<std::size_t> shown_ids(const Prediction& row, std::size_t top_k) {
  std::vector<std::size_t> ids(row.scores.size());
  std::iota(ids.begin(), ids.end(), 0);
  if (top_k == 0) return ids;
  std::ranges::stable_sort(ids, std::greater(), [&](std::size_t id) { return row.scores[id]; });
  ids.resize(std::min(top_k, ids.size()));
  return ids;
}

// The ranked labels and their scores take the place of a column for each label's score.
std::vector<OutputColumn> top_columns(const ModelInfo& model, std::size_t top_k, bool logits) {
  std::vector<OutputColumn> columns = output_columns(model, ColumnChoice::both, logits);
  std::vector<OutputColumn> ranked;
  for (std::size_t rank = 0; rank < std::min(top_k, model.labels.size()); ++rank) {
    const auto id = [rank](const Prediction& row) { return shown_ids(row, rank + 1).back(); };
    ranked.push_back({fmt::format("label_{}", rank + 1),
                      [&model, id](const Prediction& row) { return model.labels[id(row)]; }});
    ranked.push_back({fmt::format("score_{}", rank + 1),
                      [id](const Prediction& row) { return number_cell(row.scores[id(row)]); }});
  }
  const auto after = columns.erase(columns.begin() + 1, columns.begin() + 1 + std::ssize(model.labels));
  columns.insert(after, ranked.begin(), ranked.end());
  return columns;
}

// For a prediction with no label and halves for all its numbers, a label's cell is empty and a flag's is 0.
CellType type_of(const OutputColumn& column, const ModelInfo& model, int top_k) {
  if (top_k > 0 && column.name.starts_with("label")) return CellType::text;
  Prediction blank;
  blank.novelty = 0.5F;
  blank.scores = blank.logits = std::vector(model.labels.size(), blank.novelty);
  const std::string cell = column.cell(blank);
  return cell.empty() ? CellType::text : cell == "0" ? CellType::boolean : CellType::float32;
}

JsonObject prediction_json(const ModelInfo& model, const Prediction& row, std::size_t top_k, bool logits) {
  JsonObject scores;
  for (const std::size_t id : shown_ids(row, top_k)) scores.emplace_back(model.labels[id], row.scores[id]);
  JsonObject fields{{"label", label_json(model, row)}, {"scores", scores}};
  if (logits) fields.emplace_back("logits", row.logits);
  if (model.cascade) fields.emplace_back("handed_on", row.handed_on);
  if (model.abstention) fields.emplace_back("novelty", row.novelty);
  return fields;
}

// "positive 0.9987  The text, shortened"
std::string prediction_summary(const ModelInfo& model, const Prediction& row, const Text& text,
                               std::size_t top_k, bool logits) {
  constexpr std::size_t kTextBytes = 72;
  constexpr std::size_t kWidestLabel = 24;
  std::size_t width = 1;
  for (const std::string& label : model.labels) width = std::max(width, display_width(label));
  const TaskInfo& task = describe_task(model.task);
  width = task.exclusive ? std::min(width, kWidestLabel) : 1;

  std::string summary = row.abstained ? "(no answer)  " : "";
  for (const std::size_t id : shown_ids(row, top_k)) {
    const bool chosen = std::count(row.labels.begin(), row.labels.end(), static_cast<int>(id)) > 0;
    if (chosen || top_k > 0 || !task.probabilities || model.bare_score) {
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
  int top_k = 0;
  ZeroShotOptions classes;
  const Spellings<ColumnChoice> choices{{"auto", ColumnChoice::automatic},
                                        {"label", ColumnChoice::label},
                                        {"scores", ColumnChoice::scores},
                                        {"both", ColumnChoice::both}};
  Usage usage{
      .examples =
          "  echo 'A joy from start to finish.' | tamis predict my-model\n"
          "  tamis predict my-model reviews.csv --text review --json\n"
          "  tamis predict sentence-transformers/all-MiniLM-L6-v2 tickets.csv --classes billing delivery\n"
          "  tamis predict my-model test.csv --keep id --out submission.csv\n"
          "  tamis predict dslim/bert-base-NER news.txt --out entities.html",
      .groups = row_flags(rows,
                          {{"columns", choice_of(choice, choices), "",
                            "What a CSV, TSV or Parquet file holds (default: auto)"},
                           {"top_k", &top_k, "N", "Give the N best labels' scores, in order", {1}},
                           {"logits", &logits, "", "Add the raw logits"}},
                          ".csv, .tsv, .jsonl, .parquet or a tagger's .html")};
  usage.groups.insert(usage.groups.begin() + 1, group_of(classes));
  if (!parse(usage)) return;
  RowStream stream(rows, console, RowShape::markable);
  const Model model = load_for(rows.model, rows.load, classes);
  model.require_classifier();
  const ModelInfo& info = model.info();
  if (describe_task(info.task).per_word) {
    if (top_k > 0 || choice != ColumnChoice::automatic)
      throw InputError(
          fmt::format("{} is for labels of whole texts, and this model is a tagger; leave it out",
                      top_k > 0 ? "--top-k" : "--columns"));
    return predict_entities(model, rows, stream, logits);
  }
  if (stream.format() == RowFormat::page) {
    throw InputError(
        fmt::format("{}: only a tagger's rows can be written as a page; give --out a name that ends in "
                    ".parquet, .csv, .tsv or .jsonl",
                    rows.out.string()));
  }
  if (top_k > 0 && !describe_task(info.task).probabilities)
    throw InputError("--top-k ranks labels, and this model predicts values; leave it out");
  if (top_k > 0 && choice != ColumnChoice::automatic)
    throw InputError("--top-k and --columns each say what to write; give one of them");
  const std::vector<OutputColumn> columns =
      top_k > 0 ? top_columns(info, top_k, logits) : output_columns(info, choice, logits);

  RowWork work{.text_columns = info.text_columns, .cascade = info.cascade.has_value()};
  for (const OutputColumn& column : columns)
    work.columns.push_back({column.name, type_of(column, info, top_k)});
  if (stream.format() == RowFormat::json_lines) {
    work.columns = {{"label"}, {"scores"}, {"logits"}};
    if (info.cascade) work.columns.push_back({"handed_on"});
    if (info.abstention) work.columns.push_back({"novelty"});
  }
  std::int64_t abstained = 0;
  work.process = [&](std::span<const Text> texts) {
    std::vector<RowResult> results;
    for (const Prediction& row : model.predict(texts)) {
      RowResult result{.truncated = row.truncated, .handed_on = row.handed_on};
      if (stream.format() == RowFormat::json_lines) {
        result.fields = prediction_json(info, row, top_k, logits);
      } else if (stream.format() == RowFormat::terminal) {
        result.summary = prediction_summary(info, row, texts[results.size()], top_k, logits);
      } else {
        for (const OutputColumn& column : columns) result.cells.push_back(column.cell(row));
      }
      abstained += row.abstained ? 1 : 0;
      results.push_back(std::move(result));
    }
    return results;
  };
  stream.run(work);
  if (abstained > 0) console.on_note(fmt::format("{} got no answer", counted(abstained, "row")));
}

}  // namespace tamis::cli

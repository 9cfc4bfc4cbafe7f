// tamis audit: ranks a file's rows by how likely each is to be mislabelled.
#include "tamis/audit.hpp"

#include <fmt/format.h>

#include "command.hpp"
#include "escape.hpp"
#include "layout.hpp"
#include "metric_tables.hpp"
#include "rows.hpp"

namespace tamis::cli {
namespace {

constexpr std::size_t kRowsShown = 10;

std::string given_label(const AuditedRow& row) { return fmt::format("{}", fmt::join(row.label_cells, ",")); }

std::string suggested_label(const AuditResult& audit, const AuditedRow& row, const TrainOptions& options) {
  const TaskInfo& task = describe_task(audit.task);
  if (!task.probabilities) return fmt::format("{}", fmt::join(row.prediction.scores, ","));
  if (!task.exclusive && row.label_cells.size() > 1) {
    std::vector<int> cells(audit.labels.size());
    for (const int id : row.prediction.labels) cells[id] = 1;
    return fmt::format("{}", fmt::join(cells, ","));
  }
  const std::string separator = options.label_separator.empty() ? "," : options.label_separator;
  std::string names;
  for (const int id : row.prediction.labels)
    names.append(names.empty() ? "" : separator).append(audit.labels[id]);
  return names;
}

void write_ranking(const AuditResult& audit, const TrainOptions& options, RowWriter& writer) {
  std::vector<std::size_t> conflict_of(audit.ranking.size());
  for (std::size_t set = 0; set < audit.conflicts.size(); ++set) {
    for (const std::size_t row : audit.conflicts[set]) conflict_of[row] = set + 1;
  }
  std::vector<TypedColumn> columns{{"row", CellType::int64},      {"file"},  {"line", CellType::int64},
                                   {"doubt", CellType::float32},  {"label"}, {"suggested"},
                                   {"conflict", CellType::int64}, {"text"}};
  if (audit.row(0).text.second) columns.push_back({"second_text"});
  writer.begin(columns);
  for (const std::size_t index : audit.ranking) {
    const AuditedRow row = audit.row(index);
    const std::size_t conflict = conflict_of[index];
    if (writer.format() != RowFormat::json_lines) {
      std::vector cells{std::to_string(index + 1),
                        row.file,
                        std::to_string(row.line),
                        number_cell(row.doubt),
                        given_label(row),
                        suggested_label(audit, row, options),
                        conflict > 0 ? std::to_string(conflict) : "",
                        row.text.first};
      if (row.text.second) cells.push_back(*row.text.second);
      writer.write_cells(cells);
      continue;
    }
    JsonObject scores;
    for (const std::string& label : audit.labels)
      scores.emplace_back(label, row.prediction.scores[scores.size()]);
    JsonObject fields{{"row", index + 1},
                      {"file", row.file},
                      {"line", row.line},
                      {"doubt", row.doubt},
                      {"label", given_label(row)},
                      {"suggested", suggested_label(audit, row, options)},
                      {"conflict", conflict > 0 ? JsonValue(conflict) : JsonValue()},
                      {"scores", scores},
                      {"text", row.text.first}};
    if (row.text.second) fields.emplace_back("second_text", *row.text.second);
    writer.write_text(json_line(fields));
  }
  writer.commit();
}

JsonObject audit_json(const std::filesystem::path& out, int folds, const AuditResult& audit) {
  std::vector<std::vector<std::size_t>> conflicts = audit.conflicts;
  for (std::vector<std::size_t>& set : conflicts) {
    for (std::size_t& row : set) ++row;
  }
  return {{"out", out.string()},
          {"rows", audit.ranking.size()},
          {"folds", folds},
          {"metrics", evaluation_json(audit.evaluation)},
          {"conflicts", conflicts}};
}

std::string audit_text(const std::filesystem::path& out, const TrainOptions& options,
                       const AuditResult& audit) {
  constexpr std::size_t kTextBytes = 56;
  constexpr std::size_t kLabelBytes = 32;
  const auto first_few = [](const auto& items) {
    return std::span(items).first(std::min(items.size(), kRowsShown));
  };
  const auto line_of = [&](const AuditedRow& row) {
    return fmt::format("{}{}", options.data.size() > 1 ? row.file + ":" : "", row.line);
  };
  Grid doubted{{"line", "doubt", "label", "suggested", "text"}};
  for (const std::size_t index : first_few(audit.ranking)) {
    const AuditedRow row = audit.row(index);
    doubted.push_back({line_of(row), fmt::format("{:.4f}", row.doubt),
                       shortened(given_label(row), kLabelBytes),
                       shortened(suggested_label(audit, row, options), kLabelBytes),
                       shortened(row.text.first, kTextBytes)});
  }
  Grid conflicts;
  for (const std::vector<std::size_t>& set : first_few(audit.conflicts)) {
    std::string places;
    for (const std::size_t row : first_few(set)) {
      places += fmt::format("{}line {}: {}", places.empty() ? "" : "; ", line_of(audit.row(row)),
                            shortened(given_label(audit.row(row)), kLabelBytes));
    }
    conflicts.push_back({shortened(audit.row(set.front()).text.first, kTextBytes), places});
  }
  return fmt::format(
      "{}\nMost doubtful\n{}\nDuplicates with conflicting labels: {}\n{}\nRanked {} in {}\n",
      metric_tables({.title = "Out of fold", .evaluation = audit.evaluation, .by = options.table.by}),
      aligned(doubted, doubted.front().size()), counted(std::ssize(audit.conflicts), "text"),
      aligned(conflicts, 2), counted(std::ssize(audit.ranking), "row"), printable(out.string()));
}

}  // namespace

void audit_command(const Parser& parse, Console& console) {
  AuditOptions options{.training = {.observer = &console}, .keep_rows = false};
  std::filesystem::path out;
  bool json = false;
  std::vector<OptionGroup> groups = with_json(groups_of(options), json);
  groups[0].options.insert(
      groups[0].options.begin() + 1,
      required({"out", &out, "FILE", "The ranking: .csv, .tsv, .jsonl or .parquet (required)"}));
  const Usage usage{
      .examples =
          "  tamis audit --model sentence-transformers/all-MiniLM-L6-v2 --data tickets.csv --out doubts.csv",
      .groups = groups,
      .training = &options.training};
  if (!parse(usage)) return;
  for (const std::filesystem::path& file : options.training.data) refuse_overwriting(file, out);
  refuse_overwriting(options.training.label_names, out);
  refuse_overwriting_model(options.training.model, out);
  // It refuses several ranks, which must come before they contend for the output.
  if (options.training.cluster != nullptr) audit(options);
  RowWriter writer(out, json, RowShape::listed);
  const AuditResult result = audit(options);
  console.settle();
  write_ranking(result, options.training, writer);
  if (!writer.output().is_standard())
    print(json ? json_line(audit_json(out, options.folds, result))
               : audit_text(out, options.training, result));
}

}  // namespace tamis::cli

// tamis select: the rows of an unlabelled file that are most worth labelling, ready to be filled in.
#include <fmt/format.h>

#include <algorithm>

#include "command.hpp"
#include "layout.hpp"
#include "rows.hpp"
#include "tamis/error.hpp"
#include "tamis/reader.hpp"
#include "zero_shot.hpp"

namespace tamis::cli {
namespace {

struct Pool {
  std::vector<std::string> columns;
  std::vector<Text> texts;
  std::vector<TextRow> rows;  // without their texts
  std::vector<CellType> types;
};

Pool read_pool(const std::filesystem::path& file, const ReaderOptions& options) {
  TextReader reader(file, options);
  Pool pool{reader.kept_columns()};
  for (TextRow row; reader.next(row);) {
    pool.texts.push_back(std::move(row.text));
    pool.types = std::move(row.kept_types);
    pool.rows.push_back({.kept = std::move(row.kept), .line = row.line});
  }
  return pool;
}

std::string suggestion(const ModelInfo& model, const Prediction& row) {
  if (!describe_task(model.task).probabilities) return fmt::to_string(fmt::join(row.scores, ","));
  std::vector<std::string> names;
  for (const int id : row.labels) names.push_back(model.labels[id]);
  if (row.abstained && describe_task(model.task).exclusive)
    names = {model.labels[std::ranges::max_element(row.scores) - row.scores.begin()]};
  return fmt::to_string(fmt::join(names, ","));
}

// The file's own columns, then an empty one for each of the model's label columns that it lacks.
void write_picks(const Pool& pool, std::span<const SelectedRow> picks, const ModelInfo& model,
                 RowWriter& writer) {
  std::vector<std::string> header = pool.columns;
  for (const std::string& name :
       model.label_columns.empty() ? std::vector<std::string>{"label"} : model.label_columns) {
    if (std::ranges::find(header, name) == header.end()) header.push_back(name);
  }
  const std::size_t given = header.size();
  // The file goes on to train and to --labelled, so its own columns keep their names.
  for (std::string name : {"suggested", "doubt", "line"}) {
    while (std::ranges::find(header, name) != header.end()) name.insert(0, "select_");
    header.push_back(name);
  }
  std::vector<TypedColumn> columns = typed_columns(header, pool.types);
  columns[given + 1].type = CellType::float32;
  columns[given + 2].type = CellType::int64;
  writer.begin(columns);
  for (const SelectedRow& pick : picks) {
    const TextRow& row = pool.rows[pick.row];
    std::vector<std::string> cells = row.kept;
    cells.resize(given);
    cells.push_back(suggestion(model, pick.prediction));
    if (writer.format() != RowFormat::json_lines) {
      cells.insert(cells.end(), {number_cell(pick.doubt), std::to_string(row.line)});
      writer.write_cells(cells);
      continue;
    }
    JsonObject fields;
    for (const std::string& cell : cells) fields.emplace_back(header[fields.size()], cell);
    fields.insert(fields.end(), {{header[given + 1], pick.doubt}, {header[given + 2], row.line}});
    writer.write_text(json_line(fields));
  }
  writer.commit();
}

}  // namespace

void select_command(const Parser& parse, Console& console) {
  RowSettings rows{.load = {.observer = &console}};
  SelectOptions options{.observer = &console};
  std::vector<std::filesystem::path> labelled;
  ZeroShotOptions classes;
  Usage usage{
      .examples =
          "  tamis select my-model unlabelled.csv --rows 100 --labelled train.csv --out next.csv\n"
          "  tamis select sentence-transformers/all-MiniLM-L6-v2 unlabelled.csv --rows 100 --out first.csv",
      .groups = row_flags(
          rows,
          {required(
               {"rows", &options.rows, "N", "How many to pick (required)", {1, SelectOptions::kMostRows}}),
           {"labelled", &labelled, "FILE...", "Pass over the texts that these hold"}})};
  usage.groups[0]["keep"].help = "Copy only these columns (default: all)";
  usage.groups.insert(usage.groups.begin() + 1, group_of(classes));
  if (!parse(usage)) return;
  if (rows.file == "-" && labelled.size() > 1)
    throw InputError(fmt::format("{} was taken as labelled; put the file to select from before --labelled",
                                 labelled.back().string()));
  for (const std::filesystem::path& file : labelled) refuse_overwriting(file, rows.out);
  RowWriter writer(checked_out(rows), rows.json, RowShape::listed);
  const Model model = load_for(rows.model, rows.load, classes);

  const std::vector<std::string>& text_columns = model.info().text_columns;
  const Pool pool = read_pool(rows.file, {rows.table, text_columns, rows.keep, &console, rows.keep.empty()});
  for (const std::filesystem::path& file : labelled)
    std::ranges::move(read_pool(file, {rows.table, text_columns}).texts,
                      std::back_inserter(options.labelled));
  const std::vector<SelectedRow> picks = model.select(pool.texts, options);
  console.settle();
  write_picks(pool, picks, model.info(), writer);
  if (writer.output().is_standard()) return;
  console.on_note(fmt::format("wrote {} of {} to {}", with_commas(std::ssize(picks)),
                              counted(std::ssize(pool.rows), "row"), rows.out.string()));
  if (rows.json)
    print(json_line({{"out", rows.out.string()}, {"rows", picks.size()}, {"pool_rows", pool.rows.size()}}));
}

}  // namespace tamis::cli

// Streams rows from a file, through a command's work, to CSV, TSV, JSON Lines or a terminal.
#include "rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "escape.hpp"
#include "layout.hpp"
#include "tamis/error.hpp"
#include "tamis/reader.hpp"

namespace tamis::cli {
namespace {

constexpr std::size_t kChunkBytes = 4 << 20;

struct Chunk {
  std::vector<Text> texts;
  std::vector<std::vector<std::string>> kept;
  std::vector<CellType> kept_types;
  bool last = false;
};

// Ends early when the next row has not arrived, so that a line typed or piped in is answered at once.
Chunk read_chunk(TextReader& reader, std::size_t most_rows) {
  Chunk chunk;
  std::size_t bytes = 0;
  do {
    TextRow row;
    chunk.last = !reader.next(row);
    if (chunk.last) break;
    bytes += row.text.first.size() + (row.text.second ? row.text.second->size() : 0);
    if (row.text.tokens) bytes += row.text.tokens->ids.size() * sizeof(std::int32_t);
    for (const std::string& cell : row.kept) bytes += cell.size();
    chunk.texts.push_back(std::move(row.text));
    chunk.kept.push_back(std::move(row.kept));
    chunk.kept_types = std::move(row.kept_types);
  } while (chunk.texts.size() < most_rows && bytes < kChunkBytes && reader.ready());
  return chunk;
}

// --text and --keep take several words, so a file's name after them would leave the command reading nothing.
void refuse_swallowed_file(const RowSettings& settings) {
  for (const std::vector<std::string>* columns : {&settings.table.text, &settings.keep}) {
    for (const std::string& name : *columns) {
      const std::filesystem::path word = name;
      std::error_code ignored;
      if (settings.file != "-" || !word.has_extension() || !is_regular_file(word, ignored)) continue;
      throw InputError(fmt::format("{} was taken as a column's name; put the file before --text and --keep",
                                   word.string()));
    }
  }
}

// A kept column gives way to a result of the same name, since scripts look results up by name.
std::vector<std::string> distinct_names(std::span<const std::string> kept, std::vector<std::string> taken) {
  std::vector<std::string> names;
  for (std::string name : kept) {
    while (std::find(taken.begin(), taken.end(), name) != taken.end()) name.insert(0, "input_");
    taken.push_back(name);
    names.push_back(name);
  }
  return names;
}

}  // namespace

const std::filesystem::path& checked_out(const RowSettings& settings) {
  refuse_swallowed_file(settings);
  refuse_overwriting(settings.file, settings.out);
  refuse_overwriting_model(settings.model, settings.out);
  return settings.out;
}

void refuse_overwriting_model(const std::filesystem::path& model, const std::filesystem::path& out) {
  const std::string extension = lower_extension(out);
  if ((extension == ".json" || extension == ".txt") && is_same_file(model / out.filename(), out))
    throw InputError(out.string() + " is in the model's folder already; write to another file");
}

std::vector<OptionGroup> row_flags(RowSettings& settings, std::vector<Option> own, std::string_view files) {
  own.insert(own.begin(),
             {required(model_argument(settings.model)),
              {"FILE", &settings.file, "", "The rows; without it or with -, one text a line from stdin"},
              {"out", &settings.out, "FILE", fmt::format("Write {} in place of standard output", files)},
              {"keep", &settings.keep, "COLUMN...", "Copy these columns to the output"},
              {"json", &settings.json, "", "Print one JSON object a row"}});
  return {{"Output", std::move(own)},
          unlabelled_group_of(settings.table),
          group_of(settings.load),
          group_of(settings.load.runtime)};
}

std::string number_cell(float number) { return fmt::format("{}", number); }

RowStream::RowStream(const RowSettings& settings, Console& console, RowShape shape)
    : settings_(settings), console_(console), writer_(checked_out(settings), settings.json, shape) {
  if (format() == RowFormat::numpy && !settings.keep.empty())
    throw InputError(
        "a .npy file holds only the vectors; drop --keep, or give --out a name that ends in .parquet");
}

void RowStream::run(const RowWork& work) {
  TextReader reader(settings_.file, {.table = settings_.table,
                                     .preferred_text = work.text_columns,
                                     .keep = settings_.keep,
                                     .observer = &console_,
                                     .for_tagger = work.tagger});
  const Output& output = writer_.output();
  std::int64_t rows = 0;
  std::int64_t truncated = 0;
  std::int64_t handed_on = 0;
  for (bool last = false; !last;) {
    const Chunk chunk = read_chunk(reader, work.chunk_rows);
    last = chunk.last;
    if (rows == 0) begin(work, reader.kept_columns(), chunk.kept_types);
    std::vector<RowResult> results =
        chunk.texts.empty() ? std::vector<RowResult>() : work.process(chunk.texts);
    for (std::size_t i = 0; i < chunk.texts.size(); ++i) {
      truncated += results.at(i).truncated ? 1 : 0;
      handed_on += results[i].handed_on ? 1 : 0;
      write_row(chunk.kept[i], std::move(results[i]));
    }
    rows += static_cast<std::int64_t>(chunk.texts.size());
    // Rows that go to a terminal, perhaps through a pipe, show progress themselves, and a bar would cut into
    // them.
    if (output.is_terminal() || (output.is_standard() && settings_.file == "-")) {
      console_.settle();
    } else if (!last) {
      console_.on_scoring({.rows = rows});
    }
    writer_.flush();
  }
  if (format() == RowFormat::page) writer_.write_text(work.page());
  writer_.commit();
  report(rows, truncated, work.cascade ? std::optional(handed_on) : std::nullopt);
}

void RowStream::begin(const RowWork& work, std::span<const std::string> kept,
                      std::span<const CellType> types) {
  std::vector<std::string> taken;
  for (const TypedColumn& column : work.columns) taken.push_back(column.name);
  if (format() == RowFormat::json_lines) taken.emplace_back("truncated");
  kept_names_ = distinct_names(kept, taken);
  std::vector<TypedColumn> columns = typed_columns(kept_names_, types);
  columns.insert(columns.end(), work.columns.begin(), work.columns.end());
  writer_.begin(columns);
}

void RowStream::write_row(std::span<const std::string> kept, RowResult result) {
  if (format() == RowFormat::page) return;
  if (format() == RowFormat::terminal) {
    std::string line;
    for (const std::string& cell : kept) line.append(cell).append("  ");
    return writer_.write_text(printable(line + result.summary) + '\n' + result.picture);
  }
  if (format() != RowFormat::json_lines) {
    result.cells.insert(result.cells.begin(), kept.begin(), kept.end());
    return writer_.write_cells(result.cells);
  }
  JsonObject object;
  for (std::size_t i = 0; i < kept.size(); ++i) object.emplace_back(kept_names_[i], kept[i]);
  std::move(result.fields.begin(), result.fields.end(), std::back_inserter(object));
  object.emplace_back("truncated", result.truncated);
  writer_.write_text(json_line(object));
}

void RowStream::report(std::int64_t rows, std::int64_t truncated,
                       std::optional<std::int64_t> handed_on) const {
  console_.settle();
  if (truncated > 0) {
    console_.on_note(fmt::format("{} of {} {} cut to the length limit", with_commas(truncated),
                                 counted(rows, "row"), truncated == 1 ? "was" : "were"));
  }
  if (handed_on)
    console_.on_note(fmt::format("{}, {}", counted(rows, "row"), handed_on_words(*handed_on, rows)));
  if (writer_.output().is_standard()) return;
  console_.on_note(fmt::format("wrote {} to {}", counted(rows, "row"), settings_.out.string()));
  if (!settings_.json) return;
  JsonObject summary{{"out", settings_.out.string()}, {"rows", rows}, {"truncated_rows", truncated}};
  if (handed_on) summary.emplace_back("handed_on_rows", *handed_on);
  print(json_line(summary));
}

}  // namespace tamis::cli

// What predict, tokenize, embed and explain share: rows stream in by chunks, and each gives exactly one row
// out.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "command.hpp"
#include "json.hpp"
#include "row_writer.hpp"
#include "tamis/options.hpp"
#include "tamis/text.hpp"

namespace tamis::cli {

struct RowSettings {
  std::string model;
  LoadOptions load;
  std::filesystem::path file = "-";
  TableOptions table;
  std::vector<std::string> keep;
  std::filesystem::path out;
  bool json = false;
};

// MODEL, FILE and the flags for output, with a command's own flags after them; then the shared groups.
std::vector<OptionGroup> row_flags(RowSettings& settings, std::vector<Option> own,
                                   std::string_view files = ".csv, .tsv, .jsonl or .parquet");

// `settings.out`. Refuses one that would replace an input.
const std::filesystem::path& checked_out(const RowSettings& settings);

// A model's own files are input too, and some have the extensions that rows are written under.
void refuse_overwriting_model(const std::filesystem::path& model, const std::filesystem::path& out);

// One row's result. Only the part that the format needs is filled.
struct RowResult {
  std::vector<std::string> cells;  // CSV, TSV and Parquet; for NumPy, one cell of raw floats
  JsonObject fields;               // JSON Lines
  std::string summary;             // a terminal
  std::string picture;             // lines after the summary, which may have our own terminal codes
  bool truncated = false;
  bool handed_on = false;
};

struct RowWork {
  std::vector<std::string> text_columns;  // the model's own
  std::vector<TypedColumn> columns;       // of the cells, or of the fields, for which only the names count
  std::size_t chunk_rows = 256;
  std::function<std::vector<RowResult>(std::span<const Text>)> process;
  std::function<std::string()> page;  // called after the last row
  bool cascade = false;               // the rows that were handed on are counted
  bool tagger = false;
};

class RowStream {
 public:
  // Opens the output, so that a bad --out is refused before a model is loaded.
  RowStream(const RowSettings& settings, Console& console, RowShape shape = RowShape::flat);

  RowFormat format() const { return writer_.format(); }
  bool is_terminal() const { return writer_.output().is_terminal(); }

  void run(const RowWork& work);

 private:
  void begin(const RowWork& work, std::span<const std::string> kept, std::span<const CellType> types);
  void write_row(std::span<const std::string> kept, RowResult result);
  void report(std::int64_t rows, std::int64_t truncated, std::optional<std::int64_t> handed_on) const;

  const RowSettings& settings_;
  Console& console_;
  RowWriter writer_;
  std::vector<std::string> kept_names_;
};

// The shortest text that reads back as `number`.
std::string number_cell(float number);

}  // namespace tamis::cli

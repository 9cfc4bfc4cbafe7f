// What predict, tokenize, embed and explain share: rows stream in by chunks, and each gives exactly one row
// out.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "command.hpp"
#include "json.hpp"
#include "output.hpp"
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
                                   std::string_view files = ".csv, .tsv or .jsonl");

// `settings.out`. Refuses one that would replace an input.
const std::filesystem::path& checked_out(const RowSettings& settings);

enum class RowFormat { csv, tsv, json_lines, terminal, page };

enum class RowShape {
  flat,
  nested,    // no table can hold it, so it is always JSON
  pictured,  // nested, but it can also be shown on a terminal or a page
};

// What the name of `out` asks for, or else what suits where it goes.
RowFormat choose_format(const std::filesystem::path& out, bool json, bool terminal, RowShape shape);

// A model's own files are input too, and some have the extensions that rows are written under.
void refuse_overwriting_model(const std::filesystem::path& model, const std::filesystem::path& out);

// Of CSV or TSV.
std::string table_line(std::span<const std::string> cells, RowFormat format);

// One row's result. Only the part that the format needs is filled.
struct RowResult {
  std::vector<std::string> cells;  // CSV and TSV
  JsonObject fields;               // JSON Lines
  std::string summary;             // a terminal
  std::string picture;             // lines after the summary, which may have our own terminal codes
  bool truncated = false;
  bool handed_on = false;
};

struct RowWork {
  std::vector<std::string> text_columns;  // the model's own
  std::vector<std::string> columns;       // the names of the cells, or of the fields
  std::size_t chunk_rows = 256;
  std::function<std::vector<RowResult>(std::span<const Text>)> process;
  std::function<std::string()> page;  // called after the last row
  bool cascade = false;               // the rows that were handed on are counted
};

class RowStream {
 public:
  // Opens the output, so that a bad --out is refused before a model is loaded.
  RowStream(const RowSettings& settings, Console& console, RowShape shape = RowShape::flat);

  RowFormat format() const { return format_; }
  bool is_terminal() const { return output_.is_terminal(); }

  void run(const RowWork& work);

 private:
  std::string row_line(std::span<const std::string> kept, RowResult result) const;
  void report(std::int64_t rows, std::int64_t truncated, std::optional<std::int64_t> handed_on) const;

  const RowSettings& settings_;
  Console& console_;
  Output output_;
  RowFormat format_;
  std::vector<std::string> kept_names_;
};

// The shortest text that reads back as `number`.
std::string number_cell(float number);

}  // namespace tamis::cli

// Reads the texts of a file row by row, in constant memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tamis/column.hpp"
#include "tamis/options.hpp"
#include "tamis/text.hpp"

namespace tamis {

struct ReaderOptions {
  TableOptions table;
  // Used when `table.text` is empty and the file has all of them: a model's own text columns.
  std::vector<std::string> preferred_text;
  std::vector<std::string> keep;  // columns to pass through
  Observer* observer = nullptr;   // told which columns were chosen; must outlive the reader
  bool keep_all = false;          // every column is passed through, in place of `keep`
  bool for_tagger = false;        // CoNLL is read as such, and a text may be a list of words
};

struct TextRow {
  Text text;
  std::vector<std::string> kept;     // the cells of ReaderOptions::keep
  std::int64_t line = 0;             // where the row starts, counted from 1
  std::vector<CellType> kept_types;  // one for each of `kept`, or none if the file has no types
};

class TextReader {
 public:
  // "-" is standard input: one text a line, unless `options.table.format` says otherwise.
  explicit TextReader(const std::filesystem::path& file, const ReaderOptions& options = {});
  TextReader(TextReader&&) noexcept;
  TextReader& operator=(TextReader&&) noexcept;
  ~TextReader();

  // The kept columns' names, as the file spells them.
  const std::vector<std::string>& kept_columns() const;

  // Fills `row`, or returns false at the end.
  bool next(TextRow& row);

  // Whether next() would return without waiting for a pipe or a terminal.
  bool ready() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Every cell of a file, as any command reads it.
struct WholeTable {
  struct Column {
    std::string name;
    std::vector<std::string> cells;   // one a row
    std::optional<CellType> type;     // if the file has types
    std::vector<std::size_t> nested;  // the rows where the cell is a list or an object, as JSON
  };

  std::vector<Column> columns;
};

// Of the `columns` that are named, or else of all.
WholeTable read_table(const std::filesystem::path& file, const TableOptions& options = {},
                      const std::vector<std::string>& columns = {}, Observer* observer = nullptr);

}  // namespace tamis

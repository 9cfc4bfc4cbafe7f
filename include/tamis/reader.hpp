// Reads the texts of a file row by row, in constant memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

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
};

struct TextRow {
  Text text;
  std::vector<std::string> kept;  // the cells of ReaderOptions::keep
  std::int64_t line = 0;          // where the row starts, counted from 1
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

}  // namespace tamis

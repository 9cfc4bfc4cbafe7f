// Any file of rows as named columns and a stream of cells.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/input.hpp"
#include "tamis/column.hpp"
#include "tamis/options.hpp"

namespace tamis::data {

struct Row {
  std::vector<std::string> cells;  // one a column
  std::int64_t line = 0;
  // The columns that a row of JSON lacks, and those where any row has a list or an object, as JSON.
  std::vector<std::size_t> missing;
  std::vector<std::size_t> nested;
};

// "train.csv, line 7", or where there are no lines of text "X, row 7".
std::string place_of_row(std::string_view table, std::int64_t line, bool in_memory);

class Table {
 public:
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  const std::string& name() const { return name_; }
  virtual bool is_in_memory() const { return !input_; }
  std::string where(std::int64_t line) const { return place_of_row(name_, line, is_in_memory()); }

  // Trimmed. A column with no name is called by its number. Empty if the file is.
  const std::vector<std::string>& columns() const { return columns_; }

  // One a column, or none if the format has no types.
  virtual std::span<const CellType> types() const { return {}; }

  // In id order, if the file names the classes of this column, or of the field at this path.
  virtual std::span<const std::string> class_names(std::string_view /*column*/) const { return {}; }

  virtual bool is_plain_lines() const { return false; }
  virtual bool has_decimal_commas() const { return false; }

  // The first rows, which next() still gives. Call it before next().
  const std::deque<Row>& sample();

  // Says which columns hold text, so that next() can check and mend them.
  // With `words`, a text may be a list of them.
  void set_text_columns(std::vector<std::size_t> columns, bool words = false) {
    text_columns_ = std::move(columns);
    takes_words_ = words;
  }
  bool takes_words() const { return takes_words_; }
  // Its format has no other labels.
  virtual bool holds_tags() const { return false; }

  bool next(Row& row);
  bool ready() { return !sample_.empty() || row_ready(); }

  // Tells the observer, once, what was skipped or mended. next() does so at the end of the file.
  virtual void report() {}

 protected:
  Table(Input input, Observer* observer)
      : name_(input.name()), input_(std::move(input)), observer_(observer) {}
  explicit Table(std::string name, Observer* observer = nullptr)
      : name_(std::move(name)), observer_(observer) {}

  virtual bool read(Row& row) = 0;
  virtual void finish(Row& /*row*/) {}
  virtual bool row_ready() { return !input_ || input_->line_ready(); }

  Input& input() { return *input_; }
  Observer* observer() const { return observer_; }
  std::span<const std::size_t> text_columns() const { return text_columns_; }
  void add_column(std::string_view name);

  // Whether a line with more than `filler` in it is ready.
  bool filled_line_ready(std::string_view filler);

 private:
  friend class DerivedTable;

  std::string name_;
  std::optional<Input> input_;
  Observer* observer_ = nullptr;
  std::vector<std::string> columns_;
  std::vector<std::size_t> text_columns_;
  std::deque<Row> sample_;
  bool sampled_ = false;
  bool takes_words_ = false;
};

struct TableRequest {
  std::vector<std::string> required;   // the columns that the user named
  std::vector<std::string> preferred;  // others to expect in a header
  bool labelled = false;               // plain lines will not do
  Observer* observer = nullptr;
  std::optional<bool> tagged;  // whether the rows are for a tagger, if that is known
};

// The format is `options.format`, else that of a binary file's first bytes, else the extension's, else what
// the first lines show. A folder or a pattern gives the rows of its shards.
std::unique_ptr<Table> open_table(const fs::path& file, const TableOptions& options,
                                  const TableRequest& request);

}  // namespace tamis::data

// Labelled rows in a store, read from one or more files.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "data/mention.hpp"
#include "data/texts.hpp"
#include "tamis/options.hpp"

namespace tamis::data {

struct DatasetOptions {
  TableOptions table;
  // A model's own columns: used where `table` names none and the file has all of them.
  std::vector<std::string> preferred_text;
  std::vector<std::string> preferred_label;
  std::int64_t limit = 0;  // only the first so many rows, over all files; 0: all
  std::string group;       // a column whose equal values a split keeps together
  Observer* observer = nullptr;
  std::string weight;          // a column that says how much each row counts
  bool every_row = false;      // also those that an export marks as rejected or unannotated
  std::optional<bool> tagged;  // whether the labels are of words or spans; unset: told from the first file
};

struct RowPlace {
  std::size_t file = 0;  // an index into Dataset::files
  std::int64_t line = 0;
  bool decimal_commas = false;  // the file parts its cells with semicolons, so "4,5" is a number
  bool in_memory = false;
};

// The names that the files themselves give as the labels of the one label column.
struct DeclaredLabels {
  std::vector<std::string> names;
  bool ordered = false;  // by their ids
};

struct Dataset {
  StoredTexts texts;
  StoredStrings label_cells;  // [rows, label_columns], as the file spells them
  StoredStrings by;           // one a row, or empty if no such column was asked for
  StoredStrings groups;       // the same
  Stored<RowPlace> places;

  std::vector<std::string> files;  // as messages name them
  // As the first file spells them. A column with no name is called by its number.
  std::vector<std::string> text_columns;
  std::vector<std::string> label_columns;

  Stored<float> weights;  // one a row, above 0; or empty if no such column was asked for
  DeclaredLabels declared;
  // For a tagger, in place of `label_cells`: each row's words with their tags, in order. A span is one word
  // with the tag S-TYPE.
  Ragged<Mention> marks;
  std::vector<std::string> mark_names;

  bool is_tagged() const { return !marks.empty(); }
  std::size_t size() const { return texts.size(); }

  std::string_view label_cell(std::size_t row, std::size_t column = 0) const {
    return label_cells[row * label_columns.size() + column];
  }

  // "train.csv, line 7"
  std::string where(std::size_t row) const;

  Dataset subset(const RowList& rows) const;

  // Refuses a row past the limit.
  void add_text(const Text& text, const RowPlace& place);
};

// Refuses a file with no rows, so the result is never empty.
Dataset read_dataset(std::span<const fs::path> files, const DatasetOptions& options = {});

}  // namespace tamis::data

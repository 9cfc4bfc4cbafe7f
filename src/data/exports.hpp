// What the files of Label Studio and Prodigy mean: where their texts and labels are, and which rows count.
#pragma once

#include "data/columns.hpp"
#include "data/derived_table.hpp"

namespace tamis::data {

// Told from the columns' names alone, so that no row is waited for.
bool may_be_nested_export(const Table& table, const TableRequest& request);

// For Label Studio's tasks, a column for each field of `data` and for each question, named as in its CSV. For
// Prodigy's verdicts on one label, a column of that name with 1 and 0.
std::vector<DerivedColumn> exported_columns(const Table& table, const std::deque<Row>& first_rows,
                                            const TableRequest& request);

// The columns in which an export may have its labels. Empty for any other table.
Columns exported_label_columns(Table& table);

// Whether each cell is one of Label Studio's choices, or a written list of them.
bool holds_choices(Table& table, std::size_t column);

// What an export says of a row's label.
enum class Standing {
  good,
  disputed,     // the annotators differ, and the label is the commonest answer
  doubted,      // rejected or ignored, if the file is Prodigy's
  unannotated,  // from here on, the row has no label
  rejected,
  ignored,
};

class ExportedRows {
 public:
  // `labels` are the columns that are read as such.
  ExportedRows(Table& table, const Columns& labels);

  Standing standing(const Row& row) const;

 private:
  Standing verdict(const Row& row, std::size_t column) const;

  const Table& table_;
  std::size_t label_;
  std::optional<std::size_t> annotations_;    // Label Studio's JSON
  std::optional<std::size_t> annotation_id_;  // its JSON-MIN and CSV
  std::optional<std::size_t> answer_;         // Prodigy
  std::optional<std::size_t> likely_answer_;  // the same, in a file with none of its marks
  std::optional<std::size_t> judged_;         // the column of the one label that `answer_` is about
};

}  // namespace tamis::data

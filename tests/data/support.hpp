// Reading a file that is given as a string, and keeping what the observer was told.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "data/text_source.hpp"
#include "support/scratch.hpp"
#include "tamis/observer.hpp"
#include "tasks/labels.hpp"

namespace tamis::data {

using tasks::encode_labels;
using tasks::infer_labels;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Strings = std::vector<std::string>;

struct Heard : Observer {
  std::string notes;
  std::string warnings;

  void on_note(std::string_view message) override { notes.append(message) += '\n'; }
  void on_warning(std::string_view message) override { warnings.append(message) += '\n'; }
};

inline std::vector<TextRow> rows_of(const std::string& name, std::string_view bytes,
                                    const ReaderOptions& options = {}) {
  const test::Scratch scratch;
  TextSource source(scratch.write(name, bytes), options);
  std::vector<TextRow> rows;
  for (TextRow row; source.next(row);) rows.push_back(row);
  return rows;
}

// A pair is given as "first|second".
inline Strings texts_of(const std::string& name, std::string_view bytes, const ReaderOptions& options = {}) {
  Strings texts;
  for (const TextRow& row : rows_of(name, bytes, options))
    texts.push_back(row.text.first + (row.text.second ? "|" + *row.text.second : ""));
  return texts;
}

inline std::string fault_in(const std::string& name, std::string_view bytes,
                            const ReaderOptions& options = {}) {
  return test::refusal([&] { rows_of(name, bytes, options); });
}

inline Dataset dataset_of(const std::string& name, std::string_view bytes,
                          const DatasetOptions& options = {}) {
  const test::Scratch scratch;
  return read_dataset(std::vector{scratch.write(name, bytes)}, options);
}

// Rows with distinct texts and these label cells, on lines 2 and up of "rows.csv".
inline Dataset labelled(const Strings& cells, const Strings& columns = {"label"}) {
  Dataset dataset{.label_cells = cells, .files = {"rows.csv"}, .label_columns = columns};
  for (std::size_t row = 0; row < cells.size() / columns.size(); ++row) {
    dataset.texts.push_back({"row " + std::to_string(row)});
    dataset.places.push_back({.line = static_cast<std::int64_t>(row) + 2});
  }
  return dataset;
}

}  // namespace tamis::data

// The texts of a file, row by row and in constant memory: what tamis::TextReader wraps.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/text_columns.hpp"
#include "tamis/reader.hpp"

namespace tamis::data {

class TextSource {
 public:
  explicit TextSource(const fs::path& file, const ReaderOptions& options = {});

  const std::vector<std::string>& kept_columns() const { return kept_names_; }
  std::vector<std::string> text_columns() const;
  bool next(TextRow& row);
  bool ready() const { return table_->ready(); }

 private:
  void split_pair(TextRow& row);

  std::unique_ptr<Table> table_;
  std::optional<TextColumns> text_;  // unset for an empty file
  Observer* observer_ = nullptr;
  std::vector<std::size_t> kept_;
  std::vector<std::string> kept_names_;
  std::vector<CellType> kept_types_;
  bool pairs_in_lines_ = false;  // plain lines for a model of pairs: a tab parts the two texts
  bool warned_of_single_ = false;
};

// The texts of several files, with no labels. Refuses files that hold no text.
Dataset read_texts(std::span<const fs::path> files, const DatasetOptions& options);

}  // namespace tamis::data

// The texts of a file, row by row and in constant memory: what tamis::TextReader wraps.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "tamis/reader.hpp"

namespace tamis::data {

class Table;
class TextColumns;

class TextSource {
 public:
  explicit TextSource(const fs::path& file, const ReaderOptions& options = {});
  TextSource(TextSource&&) noexcept;
  TextSource& operator=(TextSource&&) noexcept;
  ~TextSource();

  const std::vector<std::string>& kept_columns() const { return kept_names_; }
  bool next(TextRow& row);
  bool ready() const;

 private:
  void split_pair(TextRow& row);

  std::unique_ptr<Table> table_;
  std::unique_ptr<TextColumns> text_;  // null for an empty file
  Observer* observer_ = nullptr;
  std::vector<std::size_t> kept_;
  std::vector<std::string> kept_names_;
  bool pairs_in_lines_ = false;  // plain lines for a model of pairs: a tab parts the two texts
  bool warned_of_single_ = false;
};

}  // namespace tamis::data

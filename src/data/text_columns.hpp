// Where a table's rows keep what a model reads: a text, a pair, or the ids of Kaggle's pre-tokenized files.
#pragma once

#include "data/columns.hpp"
#include "tamis/text.hpp"

namespace tamis::data {

struct TextRequest {
  std::span<const std::string> named;      // by the user
  std::span<const std::string> preferred;  // by a model
  Columns taken;                           // known to be something else
  Observer* observer = nullptr;
  bool words = false;  // for a tagger: a text may be a list of words, which are joined with spaces
};

class TextColumns {
 public:
  // Refuses a table in which the text is not obvious, and tells the observer of any choice.
  TextColumns(Table& table, const TextRequest& request);

  // None if the table has only ids.
  const Columns& strings() const { return strings_; }

  // Moves the text out of `row`.
  Text take(const Table& table, Row& row) const;

 private:
  Tokens parse_tokens(const Table& table, const Row& row) const;

  Columns strings_;
  std::optional<std::size_t> ids_;
  std::optional<std::size_t> mask_;
  std::optional<std::size_t> segments_;
};

}  // namespace tamis::data

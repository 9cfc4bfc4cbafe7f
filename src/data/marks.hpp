// From a tagger's label cells to the marks of a Dataset.
#pragma once

#include <unordered_map>

#include "data/dataset.hpp"
#include "data/span_cells.hpp"
#include "data/table.hpp"

namespace tamis::data {

class MarkReader {
 public:
  MarkReader(Dataset& dataset, const Table& table, std::size_t column);

  // Adds one row's. A text that has tags and was no list is split at its spaces.
  // Refuses spans that overlap or lie outside the text, and tags that are not one for each word.
  void read(const Row& row, Text& text);

 private:
  std::uint32_t id_of(const std::string& name, const Row& row);
  std::vector<Mention> placed(std::span<const WrittenSpan> spans, std::string_view text, const Row& row);

  Dataset& dataset_;
  const Table& table_;
  std::size_t column_;
  std::unordered_map<std::string, std::uint32_t> ids_;
};

}  // namespace tamis::data

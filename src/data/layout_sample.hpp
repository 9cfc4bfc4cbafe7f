// A table's first lines, cut into cells as each possible separator would cut them.
#pragma once

#include <span>

#include "data/layout.hpp"

namespace tamis::data {

inline constexpr std::size_t kMostTitleRows = 20;

struct SampleRow {
  std::size_t line = 0;  // an index into the sampled lines
  std::vector<std::string> cells;
  std::size_t filled = 0;
  int known_names = 0;  // one that the user gave counts twice
  std::size_t known_column = 0;
};

// The sampled lines as one separator would have them, without the empty rows.
struct Reading {
  Dialect dialect;
  std::vector<SampleRow> rows;
};

// Stops early on a pipe that has sent a header and may wait for an answer to its first row.
std::vector<std::string> sample_lines(Input& input, std::string_view separators, const LayoutHints& hints);

Reading read_with(std::span<const std::string> lines, char separator, const LayoutHints& hints);

bool is_in_quotes(std::string_view cell);

}  // namespace tamis::data

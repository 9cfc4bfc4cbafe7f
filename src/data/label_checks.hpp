// The net under the readers of label cells: labels that cannot be meant, and those that seldom are.
#pragma once

#include <map>

#include "data/labels.hpp"

namespace tamis::data {

struct LabelCount {
  std::size_t rows = 0;       // that name it
  std::size_t full_rows = 0;  // that give it the score 1
  std::size_t first_row = 0;
};

// By spelling.
using LabelCounts = std::map<std::string, LabelCount>;

// Refuses a piece of a list, R's mark for a missing value and a label that every row has. Warns of a -1 that
// seems to mean "no label". A file of names is the way past all of them.
void check_found_labels(const Dataset& dataset, const LabelCounts& counts, const LabelOptions& options);

// The last of those refusals, for a label that `rows` of the rows have.
void check_not_universal(const Dataset& dataset, std::string_view name, std::size_t rows);

}  // namespace tamis::data

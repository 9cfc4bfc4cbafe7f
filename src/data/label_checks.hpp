// The net under the readers of label cells: labels that cannot be meant, and those that seldom are.
#pragma once

#include <map>

#include "data/label_column.hpp"
#include "data/labels.hpp"

namespace tamis::data {

struct LabelCount {
  std::size_t rows = 0;       // that name it
  std::size_t full_rows = 0;  // that give it the score 1
  std::size_t first_row = 0;
};

// By spelling.
using LabelCounts = std::map<std::string, LabelCount>;

// Refuses a piece of a list, R's mark for a missing value and a label that every row has. A file of names is
// the way past all of them. Also warns of placeholders.
void check_found_labels(const Dataset& dataset, Cells cells, const LabelCounts& counts,
                        const LabelOptions& options);

// Of a -1 or a NULL that seems to mean "no label".
void warn_of_placeholders(const Dataset& dataset, const LabelCounts& counts, Observer* observer);

// The same, where it turns soft labels into values.
void warn_of_placeholder_among_shares(const Dataset& dataset, std::span<const double> numbers,
                                      Observer* observer);

// The last of those refusals, for a label that `rows` of the rows have.
void check_not_universal(const Dataset& dataset, std::string_view name, std::size_t rows);

}  // namespace tamis::data

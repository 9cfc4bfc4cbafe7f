// Columns whose cells, taken together, seem to be something other than what they were read as.
#pragma once

#include "data/label_column.hpp"
#include "data/labels.hpp"

namespace tamis::data {

// Refuses lists that have a value for each label, such as `yes,no,no` or `a:1,b:0`, and so are no sets of
// names. Where they may be, as with annotators' votes, it warns.
void check_lists_are_sets(const Dataset& dataset, Cells cells, const LabelOptions& options);

// Warns of classes that look like lists, and names the option that parts them.
void warn_of_combinations(const Dataset& dataset, Cells cells, Observer* observer);

}  // namespace tamis::data

// Tells whether a table's rows are for a tagger, and where their labels are.
#pragma once

#include "data/columns.hpp"
#include "data/dataset.hpp"

namespace tamis::data {

struct TaggedColumns {
  std::size_t label = 0;
  std::vector<std::string> text;  // the column to prefer
};

// `named` are the label columns that the user gave. A table that also has labels of whole texts is a
// classifier's, unless the options say otherwise.
std::optional<TaggedColumns> find_tagged_columns(Table& table, const Columns& named,
                                                 const DatasetOptions& options);

}  // namespace tamis::data

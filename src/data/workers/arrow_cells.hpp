// Arrow's values as cells.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "data/frames.hpp"
#include "tamis/column.hpp"

namespace tamis::data {

// The names that the datasets library keeps for a column of class ids, or for such a field inside it.
struct ClassLabels {
  std::vector<std::string> names;
  std::map<std::string, ClassLabels> fields;

  const ClassLabels& of(const std::string& field) const;
};

// Its `fields` are the columns.
ClassLabels class_labels_in(const arrow::Schema& schema);

// `text` for all that CellType has no word for.
CellType cell_type_of(const arrow::DataType& type);

Frame cell_of(const arrow::Array& array, std::int64_t row, const ClassLabels& labels);

}  // namespace tamis::data

// Tells whether the object that opens a JSON file is its first row, or holds the whole table.
#pragma once

#include <string>
#include <vector>

#include "data/table.hpp"

namespace tamis::data {

struct JsonShape {
  enum class Kind {
    rows,       // it is a row
    wrapped,    // {"data": [row, row]}, and pandas' "split" and "table"
    by_index,   // {"0": row, "1": row}
    by_column,  // {"text": {"0": "a", "1": "b"}} or {"text": ["a", "b"]}
  };

  Kind kind = Kind::rows;
  std::string key;                   // of the wrapped rows
  std::vector<std::string> columns;  // the names of their cells, if they are lists
};

// `input` starts with "{". Looks ahead by at most the longest row, and takes nothing.
JsonShape find_json_shape(Input& input, const TableRequest& request);

}  // namespace tamis::data

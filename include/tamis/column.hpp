// The types of the columns in a file that has them, such as Parquet.
#pragma once

#include <string>
#include <vector>

namespace tamis {

enum class CellType { text, boolean, int32, int64, uint64, float32, float64 };

struct TypedColumn {
  std::string name;
  CellType type = CellType::text;
  int lists = 0;                    // 1: a cell is a list of values; 2: a list of such lists
  std::vector<TypedColumn> fields;  // if there are any, a value is a struct of these, and `type` is unused
};

}  // namespace tamis

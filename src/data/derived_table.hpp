// A table with more columns, made from its own: the fields that paths name, and what an export keeps nested.
#pragma once

#include <functional>

#include "data/field_path.hpp"
#include "data/table.hpp"

namespace tamis::data {

struct DerivedColumn {
  std::string name;
  std::function<std::optional<Field>(const Row& row)> field;  // nothing if the row lacks it
};

// The column that is the field at `steps` inside the cells of `column`.
DerivedColumn column_of_field(const Table& table, std::string name, std::size_t column, Steps steps);

// The cell as a list or an object, if it is one. Refuses one that is known to be and is past the limits.
std::optional<Literal> nested_cell(const Table& table, const Row& row, std::size_t column);

// `table` itself if it needs no more. Refuses a required path that leads nowhere in the first rows.
std::unique_ptr<Table> with_derived_columns(std::unique_ptr<Table> table, const TableRequest& request);

// Refuses a row whose text column is missing or nested, and names the paths that may lead to the text.
void check_text_fields(const Table& table, const Row& row, std::span<const std::size_t> text_columns);

}  // namespace tamis::data

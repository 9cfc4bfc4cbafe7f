// Reads every cell of a file into memory.
#include <algorithm>
#include <numeric>

#include "data/columns.hpp"
#include "data/derived_table.hpp"
#include "tamis/reader.hpp"

namespace tamis {

WholeTable read_table(const fs::path& file, const TableOptions& options,
                      const std::vector<std::string>& columns, Observer* observer) {
  const data::TableRequest request{.required = columns, .observer = observer};
  auto table = data::open_table(file, options, request);
  if (!columns.empty()) table = data::with_derived_columns(std::move(table), request);
  data::Columns chosen = data::require_columns(*table, columns, "columns");
  if (columns.empty()) {
    chosen.resize(table->columns().size());
    std::iota(chosen.begin(), chosen.end(), 0);
  }
  WholeTable whole;
  for (const std::size_t column : chosen) {
    whole.columns.push_back({.name = table->columns()[column]});
    if (column < table->types().size()) whole.columns.back().type = table->types()[column];
  }
  for (data::Row row; table->next(row);) {
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      WholeTable::Column& column = whole.columns[i];
      if (std::ranges::count(row.nested, chosen[i]) > 0) column.nested.push_back(column.cells.size());
      column.cells.push_back(row.cells[chosen[i]]);
    }
  }
  return whole;
}

}  // namespace tamis

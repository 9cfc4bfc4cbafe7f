// The kinds of Table, one for each family of formats.
#pragma once

#include "data/layout.hpp"
#include "data/table.hpp"

namespace tamis::data {

inline constexpr std::string_view kFastTextPrefix = "__label__";

std::unique_ptr<Table> open_delimited(Input input, const Layout& layout, Observer* observer);

// An array of rows, or one row after another. With `lines`, a file that starts with a list is taken as the
// second unless that list holds objects.
std::unique_ptr<Table> open_json(Input input, bool lines, Observer* observer);

// The columns "text" and "label".
std::unique_ptr<Table> open_fasttext(Input input);

// The column "text".
std::unique_ptr<Table> open_lines(Input input);

std::unique_ptr<Table> open_memory(std::shared_ptr<const MemoryTable> rows);

}  // namespace tamis::data

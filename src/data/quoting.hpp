// How a table's writer quoted its cells: R's backslashes and row names, and quotes that are not double.
#pragma once

#include <span>
#include <string>

#include "data/row_parser.hpp"

namespace tamis::data {

using Lines = std::span<const std::string>;

// Applies the user's word: one character, "none", or nothing.
void set_quote(Dialect& dialect, const std::string& quote);

// Whether the line is several quoted names with one space between each two, as R's write.table has by
// default.
bool is_spaced_header(std::string_view line);

// The rest take the first lines of a table, from its header on.

// Whether each row starts with a cell that the header has no name for.
bool has_row_names(Lines lines, Dialect dialect);

// Whether they can be read only if a backslash goes before each quote in a cell.
bool has_escaped_quotes(Lines lines, Dialect dialect);

// Whether single quotes seem to enclose cells, with one of `separators` between them.
bool has_single_quotes(Lines lines, std::string_view separators);

}  // namespace tamis::data

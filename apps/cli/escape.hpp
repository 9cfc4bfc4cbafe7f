// Keeps users' text as text: on a terminal, and in a file that a spreadsheet opens.
#pragma once

#include <string>
#include <string_view>

namespace tamis::cli {

// One line with no control characters, line separators or direction overrides. Their escapes are JSON's.
std::string printable(std::string_view text);

// A cell of a CSV or TSV file. One that a spreadsheet would run as a formula gets an apostrophe before it.
std::string table_cell(std::string_view text, char delimiter);

}  // namespace tamis::cli

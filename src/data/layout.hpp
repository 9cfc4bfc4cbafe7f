// Works out from a table's first lines what parts its cells, where it starts and whether it has a header.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/input.hpp"
#include "data/row_parser.hpp"

namespace tamis::data {

struct LayoutHints {
  std::vector<std::string> required;   // the keys of the columns that the user named
  std::vector<std::string> preferred;  // and of those that a model knew
  bool header = true;                  // false: the first row is known to be data
  bool quoted_tabs = false;            // quoting applies even if the separator is a tab
  bool tabs_first = false;             // the file calls itself TSV
  std::string quote;                   // as TableOptions has it
};

struct Layout {
  Dialect dialect;
  std::int64_t first_line = 1;  // of the header, or of the first row; what is above it is a title
  bool header = true;
  bool recognised = false;     // the header has a usual name, or one of the hinted ones
  std::size_t columns = 0;     // up to the last that has a name or is mostly filled
  bool doubtful = false;       // recognised by one usual word, in a row that could be data
  bool row_names = false;      // each row starts with a cell that the header leaves out
  bool single_quotes = false;  // they seem to enclose cells, though the user did not say so
};

// Takes Excel's "sep=" line from `input` if it is there, and nothing else.
Layout find_layout(Input& input, const LayoutHints& hints);

}  // namespace tamis::data

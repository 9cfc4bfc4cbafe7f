// Which of a workbook's sheets is read.
#pragma once

#include <string>
#include <vector>

#include "data/layout.hpp"

namespace tamis::data {

struct SheetSummary {
  explicit SheetSummary(std::string_view frame);

  std::string name;
  bool visible = false;
  bool filled = false;
  std::vector<std::string> keys;  // of the cells in its first rows, as column_key gives them
};

// `wanted` is a name, a number that counts the visible tabs, or empty. Refuses to guess between two tables.
std::size_t choose_sheet(const std::string& file, const std::vector<SheetSummary>& sheets,
                         const std::string& wanted, const LayoutHints& hints);

}  // namespace tamis::data

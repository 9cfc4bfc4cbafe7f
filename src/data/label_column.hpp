// What can be told only from a whole column of labels: whether its cells are lists, and of what sort.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/dataset.hpp"

namespace tamis::data {

struct DistinctCell {
  std::string_view text;  // as label_text gives it
  std::size_t first_row = 0;
  std::size_t rows = 0;
};

// Those of the first label column that are not empty, in the order in which they appear. Measured values
// differ in every row, so once there are far too many cells for classes, one stands for all further numbers.
std::vector<DistinctCell> distinct_cells(const Dataset& dataset);

using Cells = std::span<const DistinctCell>;

// If each cell lists `n` values that stand for n labels by their position, then n.
std::optional<std::size_t> indicator_width(Cells cells, std::string_view separator = {});

// Refuses such lists whose lengths differ, which would otherwise be read as the labels 0 and 1.
void refuse_ragged_indicators(const Dataset& dataset, Cells cells, std::string_view separator);

// Whether the cells are names such as `(0, 10)` or `('good', 1)`: pairs that end in a number, where neither
// place has an item twice.
bool are_distinct_pairs(Cells cells);

// Whether some cell is written as a list, or the cells share items. A name may have a comma in it.
bool are_written_lists(Cells cells);
bool share_items(Cells cells);

// Whether every cell gives its labels' scores, and they add up to 1.
bool are_shares_of_classes(Cells cells);

// Whether the cells are lists with "#" between the labels, as doccano writes them, and not such names as
// "C#" or "FOOD#PRICE". Some cell must be a part of another.
bool are_joined_by_hashes(Cells cells);

// How far from 1 a row's rounded shares may add up.
inline constexpr double kShareTolerance = 0.02;

}  // namespace tamis::data

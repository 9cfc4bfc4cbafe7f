// Holding rows out for validation, with nothing leaking between the two sides.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/duplicates.hpp"
#include "data/labels.hpp"

namespace tamis::data {

struct SplitOptions {
  double fraction = 0.1;  // of the rows to hold out, from 0 up to but not including 1
  std::uint64_t seed = 0;
};

// Row numbers, each side in file order.
struct Split {
  RowList train;
  std::vector<std::size_t> valid;  // empty if no row can be spared
};

// Those below `count` that are not among `rows`, which rise.
RowList other_rows(std::size_t count, std::span<const std::size_t> rows);

// Stratified. Rows with the same text (letter case and spacing aside) or the same group stay on one side, and
// every label keeps a row in training.
Split split_rows(const Dataset& dataset, const Targets& targets, const SplitOptions& options);

// `count` sets of rows, each in file order, stratified and kept together as split_rows does. Refuses rows
// that cannot fill that many.
std::vector<std::vector<std::size_t>> fold_rows(const Dataset& dataset, const Targets& targets,
                                                std::size_t count, std::uint64_t seed);
std::size_t most_folds(const Dataset& dataset);

}  // namespace tamis::data

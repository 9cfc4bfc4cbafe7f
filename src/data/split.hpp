// Holding rows out for validation, with nothing leaking between the two sides.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/labels.hpp"

namespace tamis::data {

struct SplitOptions {
  double fraction = 0.1;  // of the rows to hold out, from 0 up to but not including 1
  std::uint64_t seed = 0;
  Task task = Task::single_label;
};

// Row numbers, each side in file order.
struct Split {
  std::vector<std::size_t> train;
  std::vector<std::size_t> valid;  // empty if no row can be spared
};

// Stratified. Rows with the same text (letter case and spacing aside) or the same group stay on one side, and
// every label keeps a row in training.
Split split_rows(const Dataset& dataset, const Targets& targets, const SplitOptions& options);

// How many of `valid` also occur in `train`, letter case and spacing aside.
std::size_t count_overlap(std::span<const Text> train, std::span<const Text> valid);

}  // namespace tamis::data

// Rows with the same text, letter case and spacing aside.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/targets.hpp"
#include "data/texts.hpp"

namespace tamis::data {

// The sets of rows that have the same text or the same group, in the order of their first rows. No hash
// decides that order, so a file of texts and the same file tokenized give the same sets.
class RowSets {
 public:
  explicit RowSets(const Texts& texts, const StoredStrings& groups = {});

  std::size_t size() const { return starts_.size() - 1; }
  // In file order.
  std::span<const std::uint32_t> operator[](std::size_t set) const {
    return std::span(rows_).subspan(starts_[set], starts_[set + 1] - starts_[set]);
  }

 private:
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> starts_;
};

// The sets whose rows have not all the same targets.
std::vector<std::vector<std::size_t>> conflicting_duplicates(const Texts& texts, const Targets& targets);

// The first row of each different text that is not among `others`.
std::vector<std::size_t> distinct_rows(const Texts& texts, const Texts& others = {});

// How many of `valid` also occur in `train`.
std::size_t count_overlap(const Texts& train, const Texts& valid);

}  // namespace tamis::data

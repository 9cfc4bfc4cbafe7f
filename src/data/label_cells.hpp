// What one label cell can hold: a name, a number, a yes or no, or a list.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/dataset.hpp"

namespace tamis::data {

// Equal for the spellings of one label: "Spam" and " spam", or "1" and "1.0".
std::string label_key(std::string_view label);

bool is_whole(double number);

// true, yes and positive, or false, no and negative, in any case.
std::optional<bool> parse_flag(std::string_view cell);

// The trimmed cell. Refuses an empty one, and the marks that pandas and spreadsheets leave for a missing
// value.
std::string_view required_label(const Dataset& dataset, std::size_t row, std::size_t column = 0);

// A column's values, where a comma is a decimal mark unless it could be one between thousands. With `flags`,
// a yes is 1 and a no 0. Refuses any other cell.
std::vector<double> column_numbers(const Dataset& dataset, std::size_t column, bool flags);

bool is_bracketed(std::string_view cell);

// The trimmed items of "a,b", "a|b", "a;b", ["a", "b"], ['a', 'b'] or [1 2]. `separator` replaces the three
// marks.
std::vector<std::string> split_labels(std::string_view cell, std::string_view separator);

// If each cell is a bracketed list of `n` zeros and ones that stand for n labels, then n.
std::optional<std::size_t> indicator_width(const Dataset& dataset);

// From a label's spelling to its id.
class LabelIndex {
 public:
  explicit LabelIndex(std::span<const std::string> names);

  std::optional<std::size_t> by_name(std::string_view label) const;

  // A whole number as an id; never where the names are themselves numbers.
  std::optional<std::size_t> by_number(std::string_view label) const;

  bool names_are_numbers() const { return numbers_; }

 private:
  std::size_t size_;
  bool numbers_ = true;
  std::unordered_map<std::string, std::size_t> exact_;
  std::unordered_map<std::string, std::size_t> by_key_;
};

}  // namespace tamis::data

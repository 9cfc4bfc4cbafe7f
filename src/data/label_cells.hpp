// What one label cell can hold: a name, a number, a yes or no, or a list.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/dataset.hpp"
#include "data/label_list.hpp"

namespace tamis::data {

// Equal for the spellings of one label: "Spam" and " spam", or "1" and "1.0".
std::string label_key(std::string_view label);

bool is_whole(double number);

// true, yes and positive, or false, no and negative, in any case.
std::optional<bool> parse_flag(std::string_view cell);

// What pandas and spreadsheets leave for a missing value. R's NA is not one, since it is also a name.
bool marks_missing_value(std::string_view cell);

// The cell, trimmed, and without a wrapper such as `np.int64(...)`.
std::string_view label_text(const Dataset& dataset, std::size_t row, std::size_t column = 0);

// The same, but it refuses an empty or missing one.
std::string_view required_label(const Dataset& dataset, std::size_t row, std::size_t column = 0);

// A column's values, where a comma is a decimal mark unless it could be one between thousands. With `flags`,
// a yes is 1 and a no 0. Refuses any other cell.
std::vector<double> column_numbers(const Dataset& dataset, std::size_t column, bool flags);

// Refuses a missing value too, and a cell that holds something other than labels.
LabelList required_list(const Dataset& dataset, std::size_t row, std::string_view separator);

// The one class of a row, or the classes' shares: the cell itself, unless the column is of `lists`.
LabelList required_classes(const Dataset& dataset, std::size_t row, bool lists);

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

#include "data/label_cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

constexpr std::size_t kLongestLabel = 1000;

// "1,234", but not "0,234" or "1,23".
bool may_group_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && !cell.starts_with('0');
}

void check_decimal_marks(const Dataset& dataset, std::size_t column) {
  std::optional<std::size_t> doubtful;
  std::vector<bool> proven(dataset.files.size());
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    const std::string_view cell = trimmed(dataset.label_cell(row, column));
    if (cell.find(',') != std::string_view::npos &&
        (dataset.places[row].decimal_commas || !may_group_thousands(cell))) {
      proven[dataset.places[row].file] = true;
    }
  }
  for (std::size_t row = 0; row < dataset.size() && !doubtful; ++row) {
    std::string cell(trimmed(dataset.label_cell(row, column)));
    // Where commas are decimal marks, it is a point that may stand between thousands.
    if (proven[dataset.places[row].file]) {
      std::erase(cell, ',');
      std::ranges::replace(cell, '.', ',');
    }
    if (may_group_thousands(cell)) doubtful = row;
  }
  if (doubtful) {
    refuse("{}: {} may have a decimal mark or a mark between thousands; write the column's numbers as 1234.5",
           dataset.where(*doubtful), in_quotes(dataset.label_cell(*doubtful, column)));
  }
}

// Reads the quoted item at the front of `text`.
std::string take_quoted_item(std::string_view& text) {
  std::string item;
  std::size_t at = 1;
  for (; at < text.size() && text[at] != text.front(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    item += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return item;
}

std::vector<std::string> split_bracketed(std::string_view text) {
  const bool numbers = text.find_first_not_of("0123456789. \n") == std::string_view::npos;
  std::vector<std::string> items;
  for (std::size_t at = 0; (at = text.find_first_not_of(", \n")) != std::string_view::npos;) {
    text.remove_prefix(at);
    if (text.front() == '"' || text.front() == '\'') {
      items.push_back(take_quoted_item(text));
    } else {
      items.emplace_back(text.substr(0, text.find_first_of(numbers ? " \n" : ",")));
      text.remove_prefix(items.back().size());
    }
  }
  return items;
}

}  // namespace

bool is_whole(double number) { return std::abs(number) < 1e15 && number == std::floor(number); }

std::string label_key(std::string_view label) {
  const std::optional<double> number = parse_number(label, /*decimal_comma=*/true);
  if (number && is_whole(*number)) return std::to_string(static_cast<std::int64_t>(*number));
  return folded(label);
}

std::optional<bool> parse_flag(std::string_view cell) {
  const std::string key = column_key(cell);
  if (is_one_of(key, "true yes positive")) return true;
  if (is_one_of(key, "false no negative")) return false;
  return std::nullopt;
}

std::string_view required_label(const Dataset& dataset, std::size_t row, std::size_t column) {
  const std::string_view cell = trimmed(dataset.label_cell(row, column));
  const std::string& name = dataset.label_columns[column];
  if (cell.empty()) {
    refuse("{}: the label in column {} is empty; fill it in or remove the row", dataset.where(row),
           in_quotes(name));
  }
  if (is_one_of(cell, "nan NaN <NA> #N/A #VALUE! #REF! #DIV/0! #NAME? #NUM! #NULL!")) {
    refuse("{}: the label in column {} is {}, which marks a missing value; fill it in or remove the row",
           dataset.where(row), in_quotes(name), in_quotes(cell));
  }
  if (cell.size() > kLongestLabel && !is_bracketed(cell)) {
    refuse("{}: the label in column {} is longer than the limit of {} bytes; check @label",
           dataset.where(row), in_quotes(name), kLongestLabel);
  }
  return cell;
}

std::vector<double> column_numbers(const Dataset& dataset, std::size_t column, bool flags) {
  std::vector<double> numbers;
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    const std::string_view cell = required_label(dataset, row, column);
    std::optional<double> number = parse_number(cell, /*decimal_comma=*/true);
    if (!number && flags) {
      if (const std::optional<bool> flag = parse_flag(cell)) number = *flag ? 1 : 0;
    }
    if (!number || std::abs(*number) > std::numeric_limits<float>::max()) {
      refuse("{}: {} in column {} is not a number{}; write it plainly, as in {}", dataset.where(row),
             in_quotes(cell), in_quotes(dataset.label_columns[column]),
             number ? " that 32 bits can hold" : "", flags ? "0 or 1" : "1234.5");
    }
    numbers.push_back(*number);
  }
  check_decimal_marks(dataset, column);
  return numbers;
}

bool is_bracketed(std::string_view cell) { return cell.starts_with('[') && cell.ends_with(']'); }

std::vector<std::string> split_labels(std::string_view cell, std::string_view separator) {
  cell = trimmed(cell);
  std::vector<std::string> items;
  if (is_bracketed(cell)) {
    items = split_bracketed(cell.substr(1, cell.size() - 2));
  } else {
    // The rarest mark goes first, since the names in a list with bars may have commas.
    for (const std::string_view mark : {"|", ";", ","}) {
      if (separator.empty() && cell.find(mark) != std::string_view::npos) separator = mark;
    }
    for (const std::string_view item : split_at(cell, separator.empty() ? "," : separator))
      items.emplace_back(item);
  }
  for (std::string& item : items) item = std::string(trimmed(item));
  std::erase(items, "");
  return items;
}

std::optional<std::size_t> indicator_width(const Dataset& dataset) {
  std::optional<std::size_t> width;
  for (const std::string& cell : dataset.label_cells) {
    if (!is_bracketed(trimmed(cell))) return std::nullopt;
    const std::vector<std::string> items = split_labels(cell, "");
    const auto is_bit = [](const std::string& item) { return is_one_of(label_key(item), "0 1"); };
    if (items.size() != width.value_or(items.size()) || !std::ranges::all_of(items, is_bit))
      return std::nullopt;
    width = items.size();
  }
  return width.value_or(0) >= 2 ? width : std::nullopt;
}

LabelIndex::LabelIndex(std::span<const std::string> names) : size_(names.size()) {
  for (std::size_t id = 0; id < names.size(); ++id) {
    exact_.emplace(names[id], id);
    by_key_.emplace(label_key(names[id]), id);
    numbers_ = numbers_ && parse_number(names[id]);
  }
}

std::optional<std::size_t> LabelIndex::by_name(std::string_view label) const {
  if (const auto found = exact_.find(std::string(label)); found != exact_.end()) return found->second;
  const auto found = by_key_.find(label_key(label));
  return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> LabelIndex::by_number(std::string_view label) const {
  const std::optional<double> id = parse_number(label, /*decimal_comma=*/true);
  if (numbers_ || !id || !is_whole(*id) || *id < 0 || *id >= static_cast<double>(size_)) return std::nullopt;
  return static_cast<std::size_t>(*id);
}

}  // namespace tamis::data

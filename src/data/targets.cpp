// From label cells to the numbers that a loss compares with.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/notes.hpp"
#include "data/label_cells.hpp"
#include "data/labels.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

class TargetEncoder {
 public:
  TargetEncoder(const Dataset& dataset, const LabelSet& labels, Observer* observer)
      : dataset_(dataset), labels_(labels), index_(labels.names), observer_(observer) {}

  Targets encode() {
    const std::size_t width = labels_.names.size();
    if (dataset_.size() * width > kMaxTargetValues) {
      refuse("{}: {} rows times {} labels is more than the limit of {}; use fewer of either",
             dataset_.files.front(), dataset_.size(), width, kMaxTargetValues);
    }
    targets_ = {dataset_.size(), width, std::vector<float>(dataset_.size() * width)};
    if (labels_.task == Task::regression || dataset_.label_columns.size() > 1 || is_one_labels_column()) {
      encode_columns();
    } else if (labels_.task == Task::single_label) {
      encode_classes();
    } else {
      encode_lists();
    }
    if (used_ids_ && labels_.named) {
      note(observer_, "{}: the numbers in column {} are taken as label ids, counted from 0: {}",
           dataset_.files.front(), in_quotes(dataset_.label_columns[0]), quoted_list(labels_.names));
    }
    return std::move(targets_);
  }

 private:
  float& at(std::size_t row, std::size_t id) { return targets_.values[row * targets_.width + id]; }

  // Whether the only column holds one label's zeros and ones, which must not be read as label ids.
  bool is_one_labels_column() const {
    if (labels_.task != Task::multi_label) return false;
    const bool named = std::ranges::any_of(labels_.names, [&](const std::string& name) {
      return column_key(name) == column_key(dataset_.label_columns[0]);
    });
    const bool shares = std::ranges::all_of(dataset_.label_cells, [](const std::string& cell) {
      const std::optional<double> number = parse_number(trimmed(cell), /*decimal_comma=*/true);
      return number ? *number >= 0 && *number <= 1 : parse_flag(cell).has_value();
    });
    return targets_.width == 1 ? named || (shares && !labels_.named) : named && shares;
  }

  [[noreturn]] void refuse_unseen(std::size_t row, std::string_view label) const {
    const std::string ids =
        index_.names_are_numbers() ? "" : fmt::format(" (ids 0 to {})", targets_.width - 1);
    refuse("{}: the label {} is not one of {}{}; correct it or remove the row", dataset_.where(row),
           in_quotes(label), quoted_list(labels_.names), ids);
  }

  // By name where the columns are the labels in any order, else by position.
  std::vector<std::size_t> ids_of_columns() const {
    const std::vector<std::string>& columns = dataset_.label_columns;
    std::vector<std::string> keys;
    std::ranges::transform(labels_.names, std::back_inserter(keys), column_key);
    std::vector<std::size_t> positions(columns.size());
    std::iota(positions.begin(), positions.end(), 0);
    std::vector<std::size_t> ids;
    bool misplaced = false;
    for (const std::string& column : columns) {
      const auto id = static_cast<std::size_t>(std::ranges::find(keys, column_key(column)) - keys.begin());
      misplaced = misplaced || (id < keys.size() && id != ids.size());
      ids.push_back(id);
    }
    if (columns.size() == keys.size() && std::ranges::is_permutation(ids, positions)) return ids;
    if (columns.size() != keys.size() || misplaced) {
      refuse("{}: the label columns are {}, but the labels are {}; give @label one column for each",
             dataset_.files.front(), quoted_list(columns), quoted_list(labels_.names));
    }
    if (columns.size() > 1) {
      note(observer_, "{}: the columns {} are taken, in order, as the labels {}", dataset_.files.front(),
           quoted_list(columns), quoted_list(labels_.names));
    }
    return positions;
  }

  void encode_columns() {
    const bool shares = labels_.task != Task::regression;
    const std::vector<std::size_t> ids = ids_of_columns();
    for (std::size_t column = 0; column < ids.size(); ++column) {
      const std::vector<double> numbers = column_numbers(dataset_, column, /*flags=*/shares);
      for (std::size_t row = 0; row < numbers.size(); ++row) {
        if (shares && (numbers[row] < 0 || numbers[row] > 1)) {
          refuse("{}: {} in column {} is not from 0 to 1; correct it or remove the row", dataset_.where(row),
                 in_quotes(dataset_.label_cell(row, column)), in_quotes(dataset_.label_columns[column]));
        }
        at(row, ids[column]) = static_cast<float>(numbers[row]);
      }
    }
    for (std::size_t row = 0; row < targets_.rows && labels_.task == Task::single_label; ++row) {
      const std::span<const float> values = targets_.row(row);
      const float sum = std::accumulate(values.begin(), values.end(), 0.0F);
      if (std::abs(sum - 1) > 0.02F) {
        refuse(
            "{}: the label columns add up to {}, not to 1 as the shares of classes do; check @label and "
            "@task",
            dataset_.where(row), sum);
      }
      for (std::size_t id = 0; id < targets_.width; ++id) at(row, id) /= sum;
    }
  }

  // The share of the class "1", or else of id 1, that a cell gives with two classes.
  std::optional<double> binary_share(std::string_view cell, bool all_numbers) const {
    const bool zero_and_one = index_.by_name("0") && index_.by_name("1");
    if (targets_.width != 2 || (index_.names_are_numbers() && !zero_and_one)) return std::nullopt;
    const std::optional<double> number = parse_number(cell, /*decimal_comma=*/true);
    if (number && all_numbers && *number > 0 && *number < 1) return number;
    const std::optional<bool> flag = parse_flag(cell);
    if (flag && (zero_and_one || !labels_.named)) return *flag ? 1 : 0;
    return std::nullopt;
  }

  void encode_classes() {
    bool all_numbers = true;
    for (std::size_t row = 0; row < targets_.rows; ++row) {
      const bool is_number = parse_number(required_label(dataset_, row), /*decimal_comma=*/true).has_value();
      all_numbers = all_numbers && is_number;
    }
    for (std::size_t row = 0; row < targets_.rows; ++row) {
      const std::string_view cell = trimmed(dataset_.label_cell(row));
      if (const std::optional<std::size_t> named = index_.by_name(cell)) {
        at(row, *named) = 1;
      } else if (const std::optional<std::size_t> id = all_numbers ? index_.by_number(cell) : std::nullopt) {
        at(row, *id) = 1;
        used_ids_ = true;
      } else if (const std::optional<double> share = binary_share(cell, all_numbers)) {
        const std::size_t positive = index_.by_name("1").value_or(1);
        at(row, positive) = static_cast<float>(*share);
        at(row, 1 - positive) = static_cast<float>(1 - *share);
      } else if (all_numbers || !index_.by_number(cell)) {
        refuse_unseen(row, cell);
      } else {
        refuse_mixture(row);
      }
    }
  }

  // Row `with_id` has an id in a column that also has words. If one of those is no label, it is the fault.
  [[noreturn]] void refuse_mixture(std::size_t with_id) const {
    for (std::size_t row = 0; row < targets_.rows; ++row) {
      const std::string_view cell = trimmed(dataset_.label_cell(row));
      if (!index_.by_name(cell) && !index_.by_number(cell)) refuse_unseen(row, cell);
    }
    refuse("{}: the label {} is a number, but other rows have names; use only names or only ids",
           dataset_.where(with_id), in_quotes(dataset_.label_cell(with_id)));
  }

  void encode_list(std::size_t row, std::string_view cell, bool indicators) {
    // The separator that a model was trained with may not be known, and a name may hold a comma.
    const bool whole =
        cell.find_first_not_of("0123456789,") != std::string_view::npos && index_.by_name(cell);
    const std::vector<std::string> items =
        whole ? std::vector{std::string(cell)} : split_labels(cell, labels_.separator);
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (indicators) {
        at(row, i) = label_key(items[i]) == "1" ? 1 : 0;
      } else if (!mark(row, items[i])) {
        for (const std::string_view word : split_at(items[i], " ")) {
          if (!word.empty() && !mark(row, word)) refuse_unseen(row, items[i]);
        }
      }
    }
  }

  bool mark(std::size_t row, std::string_view label) {
    std::optional<std::size_t> id = index_.by_name(label);
    if (!id) {
      id = index_.by_number(label);
      used_ids_ = used_ids_ || id;
    }
    if (id) at(row, *id) = 1;
    return id.has_value();
  }

  void encode_lists() {
    const bool indicators = indicator_width(dataset_) == targets_.width;
    std::vector<std::size_t> empty;
    for (std::size_t row = 0; row < targets_.rows; ++row) {
      if (trimmed(dataset_.label_cell(row)).empty()) {
        empty.push_back(row);
      } else {
        encode_list(row, required_label(dataset_, row), indicators);
      }
    }
    if (empty.empty()) return;
    warn(observer_, "{}: an empty label cell is taken to mean that no label applies ({})",
         dataset_.where(empty.front()), counted(empty.size(), "row"));
  }

  const Dataset& dataset_;
  const LabelSet& labels_;
  LabelIndex index_;
  Observer* observer_;
  Targets targets_;
  bool used_ids_ = false;
};

}  // namespace

Targets Targets::subset(std::span<const std::size_t> indices) const {
  Targets part{indices.size(), width};
  part.values.reserve(indices.size() * width);
  for (const std::size_t index : indices) std::ranges::copy(row(index), std::back_inserter(part.values));
  return part;
}

Targets encode_labels(const Dataset& dataset, const LabelSet& labels, Observer* observer) {
  return TargetEncoder(dataset, labels, observer).encode();
}

}  // namespace tamis::data

#include "data/label_column.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "base/errors.hpp"
#include "data/label_cells.hpp"
#include "data/limits.hpp"
#include "data/literal.hpp"
#include "data/spelling.hpp"

namespace tamis::data {

std::vector<DistinctCell> distinct_cells(const Dataset& dataset) {
  constexpr std::size_t kEnoughNumbers = 2 * kMaxLabels;
  std::vector<DistinctCell> cells;
  std::unordered_map<std::string_view, std::size_t> known;
  std::optional<std::size_t> other_numbers;
  for (std::size_t row = 0; row < dataset.size(); ++row) {
    const std::string_view text = label_text(dataset, row);
    if (text.empty()) continue;
    const bool surplus = cells.size() >= kEnoughNumbers && parse_number(text);
    if (surplus && other_numbers) {
      ++cells[*other_numbers].rows;
      continue;
    }
    const auto [entry, added] = known.try_emplace(text, cells.size());
    if (surplus) other_numbers = entry->second;
    if (added) cells.push_back({text, row});
    ++cells[entry->second].rows;
  }
  return cells;
}

std::optional<std::size_t> indicator_width(Cells cells, std::string_view separator) {
  std::size_t width = 0;
  for (const DistinctCell& cell : cells) {
    const LabelList list = read_label_list(cell.text, separator);
    if (list.items.empty() && list.fault.empty() && cells.size() > 2) continue;
    const std::vector<double> values = positional_values(list);
    if (values.size() < 2 || (width > 0 && values.size() != width)) return std::nullopt;
    width = values.size();
  }
  return width > 0 ? std::optional(width) : std::nullopt;
}

void refuse_ragged_indicators(const Dataset& dataset, Cells cells, std::string_view separator) {
  std::unordered_map<std::size_t, std::size_t> rows_of_width;
  std::size_t usual = 0;
  for (const DistinctCell& cell : cells) {
    // A number such as 100 may be a label's code.
    const std::size_t width =
        parse_number(cell.text) ? 0 : positional_values(read_label_list(cell.text, separator)).size();
    const std::size_t rows = rows_of_width[width] += cell.rows;
    if (rows > rows_of_width[usual]) usual = width;
  }
  // Two may be the ids 0 and 1.
  if (usual < 3) return;
  for (const DistinctCell& cell : cells) {
    const LabelList list = read_label_list(cell.text, separator);
    if (list.items.empty() || positional_values(list).size() == usual) continue;
    refuse(
        "{}: the label {} is not {} values from 0 to 1, as most others are; give each row one for each label",
        dataset.where(cell.first_row), in_quotes(cell.text), usual);
  }
}

bool are_distinct_pairs(Cells cells) {
  std::set<std::string_view> firsts;
  std::set<std::string_view> seconds;
  for (const DistinctCell& cell : cells) {
    if (!is_enclosed(cell.text) && cell.text.find_first_of(",;|") == std::string_view::npos) continue;
    if (!cell.text.starts_with('(')) return false;
    const std::vector<std::string_view> pair = split_at(cell.text.substr(1, cell.text.size() - 2), ",");
    if (pair.size() != 2 || (!parse_number(pair[1]) && folded(pair[1]) != "inf") ||
        !firsts.insert(trimmed(pair[0])).second || !seconds.insert(trimmed(pair[1])).second)
      return false;
  }
  return firsts.size() > 1 && !indicator_width(cells);
}

bool are_written_lists(Cells cells) {
  if (are_distinct_pairs(cells)) return false;
  const auto is_written = [](const DistinctCell& cell) {
    return is_enclosed(cell.text) && read_label_list(cell.text).written;
  };
  const auto in_braces = [](const DistinctCell& cell) {
    return cell.text.starts_with('{') && cell.text.ends_with('}');
  };
  return std::ranges::any_of(cells, is_written) || std::ranges::all_of(cells, in_braces);
}

bool share_items(Cells cells) {
  std::unordered_map<std::string, std::size_t> first_list_with;
  for (const DistinctCell& cell : cells) {
    std::vector<std::string> keys;
    std::string list;
    for (const ListedLabel& item : read_label_list(cell.text).items)
      list.append(keys.emplace_back(label_key(item.name))) += '\n';
    const std::size_t hash = std::hash<std::string>()(list);
    for (const std::string& key : keys) {
      if (first_list_with.try_emplace(key, hash).first->second != hash) return true;
    }
  }
  return false;
}

bool are_shares_of_classes(Cells cells) {
  return std::ranges::all_of(cells, [](const DistinctCell& cell) {
    const LabelList list = read_label_list(cell.text);
    double sum = 0;
    for (const ListedLabel& item : list.items) sum += item.score;
    return list.scored && std::abs(sum - 1) <= kShareTolerance;
  });
}

bool are_joined_by_hashes(Cells cells) {
  if (std::ranges::none_of(
          cells, [](const DistinctCell& cell) { return cell.text.find('#') != std::string_view::npos; }))
    return false;
  // The parts of a name keep their places, but any label may come first in a list.
  std::set<std::string_view> leading;
  std::set<std::string_view> following;
  std::set<std::string_view> parts;
  for (const DistinctCell& cell : cells) {
    if (is_enclosed(cell.text) && read_label_list(cell.text).written) return false;
    const std::vector<std::string_view> pieces = split_at(cell.text, "#");
    if (std::ranges::any_of(pieces,
                            [](std::string_view piece) { return piece.empty() || piece != trimmed(piece); }))
      return false;
    leading.insert(pieces.front());
    following.insert(pieces.begin() + 1, pieces.end());
    if (pieces.size() > 1) parts.insert(pieces.begin(), pieces.end());
  }
  const auto both = std::ranges::count_if(following, [&](auto piece) { return leading.contains(piece); });
  return both > 0 && 3 * both >= std::ssize(following) &&
         std::ranges::any_of(cells, [&](const DistinctCell& cell) { return parts.contains(cell.text); });
}

}  // namespace tamis::data

#include "data/label_shapes.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/notes.hpp"
#include "data/label_cells.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

// Its items, and the blanks between its marks.
std::size_t places_in(std::string_view cell, const LabelList& list, std::string_view separator) {
  std::size_t places = list.items.size();
  for (const std::string_view mark : std::array<std::string_view, 4>{separator, "|", ";", ","}) {
    if (!list.written && !mark.empty() && cell.find(mark) != std::string_view::npos)
      return std::max(places, split_at(cell, mark).size());
  }
  return places;
}

// "a" for "a:1" or "a=0.5". Empty for any other item.
std::string_view key_of_score(std::string_view item) {
  const std::size_t sign = item.find_last_of(":=");
  if (sign == std::string_view::npos) return {};
  const std::string_view value = item.substr(sign + 1);
  const double score = parse_number(value).value_or(-1);
  return (score >= 0 && score <= 1) || parse_flag(value) ? item.substr(0, sign) : std::string_view();
}

bool is_number(std::string_view word) { return parse_number(word).has_value(); }

// A cell that `mark` parts into labels, if the column gives cause to think so.
const DistinctCell* combination_at(Cells cells, std::string_view mark, bool named_as_lists) {
  std::set<std::string_view> whole;
  for (const DistinctCell& cell : cells) whole.insert(cell.text);
  // The parts of a name such as FOOD#PRICE keep their places, but any label may come first in doccano's
  // lists.
  std::set<std::string_view> leading;
  for (const DistinctCell& cell : mark == "#" ? cells : Cells())
    leading.insert(cell.text.substr(0, cell.text.find('#')));
  const auto is_whole_cell = [&](std::string_view part) { return whole.contains(part); };
  const auto is_bit = [](std::string_view part) { return part == "0" || part == "1"; };
  for (const DistinctCell& cell : cells) {
    std::vector<std::string_view> parts = split_at(cell.text, mark);
    for (std::string_view& part : parts) part = trimmed(part);
    std::erase(parts, "");
    if (parts.size() < 2) continue;
    if (leading.contains(parts.back()) || (parts.size() > 2 && std::ranges::all_of(parts, is_bit)))
      return &cell;
    // "very good" beside "good" is a name, and so is "non-toxic" beside "toxic".
    const bool inside_names =
        mark == "-" || (mark == " " && !named_as_lists && !std::ranges::all_of(parts, is_number));
    if (inside_names ? std::ranges::all_of(parts, is_whole_cell) : std::ranges::any_of(parts, is_whole_cell))
      return &cell;
  }
  return nullptr;
}

}  // namespace

void check_lists_are_sets(const Dataset& dataset, Cells cells, const LabelOptions& options) {
  std::set<std::size_t> widths;
  std::set<std::string> names;
  std::set<std::string> score_keys;
  const DistinctCell* repeating = nullptr;
  std::size_t repeating_rows = 0;
  for (const DistinctCell& cell : cells) {
    const LabelList list = read_label_list(cell.text, options.separator);
    if (list.items.empty()) continue;
    widths.insert(places_in(cell.text, list, options.separator));
    if (list.scored || widths.size() > 1) return;
    std::set<std::string> own;
    for (const ListedLabel& item : list.items) {
      own.insert(label_key(item.name));
      score_keys.emplace(key_of_score(item.name));
    }
    if (own.size() < list.items.size()) {
      if (repeating == nullptr) repeating = &cell;
      repeating_rows += cell.rows;
    }
    names.merge(own);
  }
  if (score_keys.size() > 1 && !score_keys.contains("") && widths.contains(score_keys.size())) {
    refuse(
        "{}: the label {} gives each name a value; write it as in {{\"a\": 1, \"b\": 0}}, or list the labels "
        "in a "
        "file for @labels if these are names",
        dataset.where(cells.front().first_row), in_quotes(cells.front().text));
  }
  if (repeating == nullptr || 10 * repeating_rows < dataset.size()) return;
  const MarkedText fault =
      worded("{}: the label {} repeats an item, and all cells have {} places",
             dataset.where(repeating->first_row), in_quotes(repeating->text), *widths.begin());
  if (names.size() <= 2 || std::ranges::all_of(names, is_number)) {
    refuse(
        "{}, so each seems to stand for a label; write 1 or 0 in each, or list the labels in a file for "
        "@labels if these are names",
        fault);
  }
  warn(options.observer,
       "{}; the items are taken as names, in any order, so write 1 or 0 if each place is a label", fault);
}

void warn_of_combinations(const Dataset& dataset, Cells cells, Observer* observer) {
  if (are_distinct_pairs(cells)) {
    warn(observer,
         "{}: labels such as {} are taken whole, as classes; add @task multi-label if they are lists",
         dataset.files.front(), in_quotes(cells.front().text));
    return;
  }
  const bool named_as_lists = is_one_of(column_key(dataset.label_columns.front()), "tags categories topics");
  for (const std::string_view mark : {"#", "\n", "\uFF0C", "\u3001", "\uFF1B", "/", "+", "&", " ", "-"}) {
    const DistinctCell* cell = combination_at(cells, mark, named_as_lists);
    if (cell == nullptr) continue;
    warn(observer,
         "{}: the class {} looks like a combination of labels; @label_separator {} parts such cells, and "
         "@task "
         "single-label keeps them whole",
         dataset.where(cell->first_row), in_quotes(cell->text),
         mark == "\n" ? "$'\\n'" : fmt::format("'{}'", mark));
    return;
  }
}

}  // namespace tamis::data

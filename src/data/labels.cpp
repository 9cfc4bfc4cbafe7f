// The labels that a dataset has: their names and their order.
#include "data/labels.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/notes.hpp"
#include "data/declared_labels.hpp"
#include "data/input.hpp"
#include "data/label_cells.hpp"
#include "data/label_checks.hpp"
#include "data/label_column.hpp"
#include "data/label_shapes.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

LabelCounts count_labels(const Dataset& dataset, Cells cells, LabelKind kind, const LabelOptions& options) {
  const bool lists = kind == LabelKind::classes && are_written_lists(cells);
  const LabelIndex declared(dataset.declared.names);
  LabelCounts counts;
  for (const DistinctCell& cell : cells) {
    const LabelList list = options.separator.empty() && declared.by_name(cell.text)
                               ? required_classes(dataset, cell.first_row, /*lists=*/false)
                           : kind == LabelKind::classes
                               ? required_classes(dataset, cell.first_row, lists)
                               : required_list(dataset, cell.first_row, options.separator);
    std::set<std::string_view> seen;
    for (const ListedLabel& item : list.items) {
      if (!seen.insert(item.name).second) continue;
      LabelCount& count =
          counts.try_emplace(item.name, LabelCount{.first_row = cell.first_row}).first->second;
      count.rows += cell.rows;
      count.full_rows += item.score == 1 ? cell.rows : 0;
    }
    if (counts.size() > kMaxLabels) {
      refuse(
          "{}: column {} has more labels than the limit of {}; check @label, or add @task regression for "
          "numbers",
          dataset.where(cell.first_row), in_quotes(dataset.label_columns.front()), kMaxLabels);
    }
  }
  return counts;
}

// Numbers first and by value, then names. Each label is spelled as most of its rows spell it.
std::vector<std::string> ordered_names(const Dataset& dataset, const LabelCounts& counts,
                                       const LabelOptions& options) {
  std::map<std::tuple<bool, double, std::string>, std::vector<std::string>> spellings;
  for (const auto& [name, count] : counts) {
    const std::string key = label_key(name);
    const std::optional<double> number = parse_number(key);
    spellings[{!number, number.value_or(0), key}].push_back(name);
  }
  std::vector<std::string> names;
  std::vector<std::string> lone;
  std::size_t most = 0;
  bool told = false;
  for (const auto& [order, alike] : spellings) {
    const auto& [is_word, number, key] = order;
    const std::string& usual =
        *std::ranges::max_element(alike, {}, [&](const auto& name) { return counts.at(name).rows; });
    const auto all_digits = [](const std::string& name) {
      return name.find_first_not_of("0123456789") == std::string::npos;
    };
    if (std::ranges::count_if(alike, all_digits) > 1) {
      refuse(
          "{}: the labels {} differ only in leading zeros; spell one class one way, or put a letter before "
          "each code",
          dataset.files.front(), quoted_list(alike));
    }
    names.push_back(is_word || all_digits(usual) ? usual : key);
    most = std::max(most, counts.at(usual).rows);
    if (alike.size() == 1 && counts.at(usual).rows == 1) lone.push_back(usual);
    if (is_word && alike.size() > 1 && !std::exchange(told, true)) {
      note(options.observer, "labels that differ only in case or spacing are one label, such as {}",
           quoted_list(alike));
    }
  }
  constexpr std::size_t kWellFilled = 5;
  if (!lone.empty() && most >= kWellFilled) {
    warn(options.observer, "{} only one row: {}; check for a misspelling",
         lone.size() == 1 ? "a label has" : "some labels have", quoted_list(lone));
  }
  return names;
}

void check_classes(const Dataset& dataset, const LabelNames& labels, const LabelOptions& options) {
  const std::string column = in_quotes(dataset.label_columns.front());
  const std::string first = label_key(dataset.label_cell(0));
  const auto all_alike = [&] {
    for (std::size_t row = 1; row < dataset.size(); ++row) {
      if (label_key(dataset.label_cell(row)) != first) return false;
    }
    return true;
  };
  if (dataset.label_columns.size() == 1 &&
      (all_alike() || (labels.kind == LabelKind::classes && labels.names.size() < 2))) {
    refuse(
        "{}: every row has the label {} in column {}, so there is only one {}; training needs at least two@[ "
        "(if the file is sorted by label, @limit may have cut the others off)@]",
        dataset.files.front(), in_quotes(required_label(dataset, 0)), column,
        labels.kind == LabelKind::values ? "value" : "class");
  }
  if (labels.names.empty())
    refuse("{}: no row has a label in column {}; check @label", dataset.files.front(), column);
  constexpr std::size_t kEnoughRows = 20;
  if (!options.task && options.names_file.empty() && labels.kind == LabelKind::classes &&
      !dataset.declared.ordered && dataset.size() >= kEnoughRows &&
      10 * labels.names.size() > 9 * dataset.size()) {
    refuse(
        "{}: column {} has {} different labels in {} rows; check @label, or add @task regression or @task "
        "single-label",
        dataset.files.front(), column, labels.names.size(), dataset.size());
  }
}

std::vector<std::string> numbered_names(std::size_t count) {
  std::vector<std::string> names(count);
  for (std::size_t id = 0; id < count; ++id) names[id] = std::to_string(id);
  return names;
}

// The labels of a column of classes or of lists.
std::vector<std::string> names_in_cells(const Dataset& dataset, LabelKind kind, const LabelOptions& options) {
  for (std::size_t row = 0; row < dataset.size() && kind == LabelKind::classes; ++row)
    required_label(dataset, row);
  const std::vector<DistinctCell> cells = distinct_cells(dataset);
  if (const auto declared = declared_kind(dataset, options)) {
    if (declared == LabelKind::lists) check_lists_are_sets(dataset, cells, options);
    if (!dataset.declared.ordered)
      return ordered_names(dataset, count_labels(dataset, cells, kind, options), options);
    check_declared_classes(dataset);
    return dataset.declared.names;
  }
  const bool lists = kind == LabelKind::lists || are_written_lists(cells);
  if (const auto width = lists ? indicator_width(cells, options.separator) : std::nullopt) {
    std::vector<std::size_t> full_rows(*width);
    for (const DistinctCell& cell : cells) {
      const std::vector<double> values = positional_values(read_label_list(cell.text, options.separator));
      for (std::size_t id = 0; id < values.size(); ++id) full_rows[id] += values[id] == 1 ? cell.rows : 0;
    }
    for (std::size_t id = 0; id < *width && cells.size() > 1; ++id)
      check_not_universal(dataset, std::to_string(id), full_rows[id]);
    return numbered_names(*width);
  }
  const LabelCounts counts = count_labels(dataset, cells, kind, options);
  if (cells.size() > 1) check_found_labels(dataset, cells, counts, options);
  if (lists) refuse_ragged_indicators(dataset, cells, options.separator);
  if (kind == LabelKind::lists) {
    check_lists_are_sets(dataset, cells, options);
  } else if (!options.task && !lists) {
    warn_of_combinations(dataset, cells, options.observer);
  }
  const auto has_one_label = [&](const DistinctCell& cell) {
    const LabelList list = read_label_list(cell.text, options.separator);
    return list.items.size() == 1 && !list.scored;
  };
  if (kind == LabelKind::lists && !options.task && std::ranges::all_of(cells, has_one_label))
    note(options.observer, "no row lists more than one label; @task single-label takes them as classes");
  return ordered_names(dataset, counts, options);
}

void check_label_columns(const Dataset& dataset) {
  for (std::size_t column = 0; column < dataset.label_columns.size(); ++column) {
    const std::vector<double> numbers = column_numbers(dataset, column, /*flags=*/true);
    check_not_universal(dataset, dataset.label_columns[column], std::ranges::count(numbers, 1.0));
  }
}

}  // namespace

std::vector<std::string> read_label_names(const fs::path& file, const std::string& encoding) {
  Input input(file, encoding);
  std::vector<std::string> names;
  std::map<std::string, std::int64_t> lines;
  while (const std::optional<Line> line = input.take_line()) {
    const std::string_view name = trimmed(line->text);
    if (name.empty()) continue;
    if (line->number != std::ssize(names) + 1) {
      refuse("{}: the line is empty, which leaves the later ids in doubt; remove it",
             input.where(std::ssize(names) + 1));
    }
    if (const auto [first, added] = lines.emplace(label_key(name), line->number); !added) {
      refuse("{}: {} is also on line {}; give each label its own name", input.where(line->number),
             in_quotes(name), first->second);
    }
    if (names.size() == kMaxLabels)
      refuse("{}: more names than the limit of {} labels", input.name(), kMaxLabels);
    names.emplace_back(name);
  }
  if (names.size() < 2)
    refuse("{}: it has {}; write one a line, in id order", input.name(), counted(names.size(), "label name"));
  return names;
}

LabelSet model_labels(Task task, std::vector<std::string> names) {
  bool named = false;
  for (std::size_t id = 0; id < names.size(); ++id) named = named || names[id] != fmt::format("LABEL_{}", id);
  return {.task = task, .names = std::move(names), .named = named};
}

LabelNames find_names(const Dataset& dataset, LabelKind kind, const LabelOptions& options) {
  LabelNames labels{kind};
  const bool by_column = kind == LabelKind::values || kind == LabelKind::columns;
  if (!options.names_file.empty()) {
    labels.names = read_label_names(options.names_file, options.encoding);
    const LabelIndex index(labels.names);
    const auto is_name = [&](const DistinctCell& cell) { return index.by_name(cell.text).has_value(); };
    if (kind == LabelKind::soft && std::ranges::all_of(distinct_cells(dataset), is_name))
      labels.kind = kind = LabelKind::classes;
    // Python lists y's own values as the names, so nobody has looked at them.
    if (kind == LabelKind::classes && dataset.places[0].in_memory) {
      LabelCounts counts;
      for (const DistinctCell& cell : distinct_cells(dataset))
        counts[std::string(cell.text)].rows = cell.rows;
      warn_of_placeholders(dataset, counts, options.observer);
    }
    const std::size_t needed = by_column ? dataset.label_columns.size() : 2;
    if ((by_column || kind == LabelKind::soft) && labels.names.size() != needed) {
      refuse("{}: it has {} names where the labels in {} need {}; check @label and @task",
             options.names_file.string(), labels.names.size(), quoted_list(dataset.label_columns), needed);
    }
  } else if (by_column) {
    labels.names = dataset.label_columns;
    if (kind == LabelKind::columns) check_label_columns(dataset);
  } else if (kind == LabelKind::soft) {
    labels.names = numbered_names(2);
  } else {
    labels.names = names_in_cells(dataset, kind, options);
  }
  if (labels.names.size() > kMaxLabels) {
    refuse("{}: {} labels are more than the limit of {}; check @label", dataset.files.front(),
           labels.names.size(), kMaxLabels);
  }
  check_classes(dataset, labels, options);
  return labels;
}

}  // namespace tamis::data

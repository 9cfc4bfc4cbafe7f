#include "data/declared_labels.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "data/label_cells.hpp"
#include "data/limits.hpp"

namespace tamis::data {

void declare_classes(Dataset& dataset, std::span<const std::string> names) {
  if (names.empty()) return;
  std::vector<std::string>& known = dataset.declared.names;
  if (known.empty()) dataset.declared.ordered = true;
  const std::set<std::string> earlier(known.begin(), known.end());
  std::ranges::copy_if(names, std::back_inserter(known),
                       [&](const std::string& name) { return !earlier.contains(name); });
}

void declare_choices(Dataset& dataset, std::size_t first_row) {
  std::vector<std::string>& known = dataset.declared.names;
  std::set<std::string> seen(known.begin(), known.end());
  for (std::size_t row = first_row; row < dataset.size() && known.size() <= kMaxLabels; ++row) {
    const std::string_view cell = label_text(dataset, row);
    if (cell.empty()) continue;
    const bool several = cell.starts_with("[\"") || cell.starts_with("[{") || cell.starts_with("{\"");
    for (const ListedLabel& item :
         several ? read_label_list(cell).items : std::vector<ListedLabel>{{std::string(cell)}}) {
      if (seen.insert(item.name).second) known.push_back(item.name);
    }
  }
}

std::optional<LabelKind> declared_kind(const Dataset& dataset, const LabelOptions& options) {
  if (dataset.declared.names.empty() || !options.separator.empty()) return std::nullopt;
  const LabelIndex index(dataset.declared.names);
  const auto is_declared = [&](std::string_view name) {
    return index.by_name(name) || (dataset.declared.ordered && index.by_number(name));
  };
  LabelKind kind = LabelKind::classes;
  for (const DistinctCell& cell : distinct_cells(dataset)) {
    if (is_declared(cell.text)) continue;
    const LabelList list = read_label_list(cell.text);
    if (!list.written || !list.fault.empty() ||
        !std::ranges::all_of(list.items, is_declared, &ListedLabel::name))
      return std::nullopt;
    kind = LabelKind::lists;
  }
  return kind;
}

void check_declared_classes(const Dataset& dataset) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : dataset.declared.names) {
    if (name.size() > kMaxLabelBytes) {
      refuse("{}: the name of a class is longer than the limit of {} bytes; shorten it",
             dataset.files.front(), kMaxLabelBytes);
    }
    if (const auto [first, added] = spellings.emplace(label_key(name), name); !added) {
      refuse("{}: its classes {} and {} would be one label; rename one, or give @label {} for their ids",
             dataset.files.front(), in_quotes(first->second), in_quotes(name),
             in_quotes(dataset.label_columns.front() + "_id"));
    }
  }
}

}  // namespace tamis::data

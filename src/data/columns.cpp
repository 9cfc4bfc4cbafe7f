#include "data/columns.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/column_names.hpp"
#include "data/column_profile.hpp"
#include "data/exports.hpp"

namespace tamis::data {
namespace {

template <class Predicate>
Columns columns_where(const Columns& columns, Predicate keep) {
  Columns kept;
  std::ranges::copy_if(columns, std::back_inserter(kept), keep);
  return kept;
}

Columns columns_except(const Table& table, const Columns& taken) {
  Columns rest;
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    if (std::ranges::find(taken, column) == taken.end()) rest.push_back(column);
  }
  return rest;
}

Columns columns_named(const Table& table, const Columns& among, std::string_view keys) {
  return columns_where(
      among, [&](std::size_t column) { return is_one_of(column_key(table.columns()[column]), keys); });
}

}  // namespace

std::optional<std::size_t> find_column(const Table& table, std::string_view name) {
  const Columns all = columns_except(table, {});
  const std::string key = column_key(name);
  Columns found = columns_where(all, [&](std::size_t column) { return table.columns()[column] == name; });
  if (found.empty() && !key.empty() && !parse_number(name)) {
    found =
        columns_where(all, [&](std::size_t column) { return column_key(table.columns()[column]) == key; });
  }
  if (found.size() > 1) {
    refuse("{}: columns {} and {} are both called {}; give the column's number, or rename one", table.name(),
           found[0] + 1, found[1] + 1, in_quotes(name));
  }
  if (found.empty()) {
    found =
        columns_where(all, [&](std::size_t column) { return std::to_string(column + 1) == trimmed(name); });
  }
  return found.empty() ? std::nullopt : std::optional(found.front());
}

Columns find_columns(const Table& table, std::span<const std::string> names) {
  Columns columns;
  for (const std::string& name : names) {
    const std::optional<std::size_t> column = find_column(table, name);
    if (!column) return {};
    columns.push_back(*column);
  }
  return columns;
}

Columns require_columns(const Table& table, std::span<const std::string> names, const char* option) {
  for (const std::string& name : names) {
    if (find_column(table, name)) continue;
    refuse("{}: no column {}; give {} one of {}, or a number from 1 to {}", table.name(), in_quotes(name),
           MarkedText(option), columns_like(table, name), table.columns().size());
  }
  return find_columns(table, names);
}

Columns find_preferred(const Table& table, std::span<const std::string> names) {
  Columns columns = find_columns(table, names);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (column_key(table.columns()[columns[i]]) != column_key(names[i])) return {};
  }
  return columns;
}

std::vector<std::string> column_names(const Table& table, const Columns& columns) {
  std::vector<std::string> names;
  for (const std::size_t column : columns) names.push_back(table.columns()[column]);
  return names;
}

Columns obvious_text_columns(Table& table, const Columns& taken, bool pair_wanted) {
  const Columns free = columns_except(table, taken);
  for (const auto& [first_name, second_name] : kPairNames) {
    const Columns first = columns_named(table, free, first_name);
    const Columns second = columns_named(table, free, second_name);
    if (first.size() == 1 && second.size() == 1) return {first[0], second[0]};
  }
  const std::size_t wanted = pair_wanted ? 2 : 1;
  if (!pair_wanted) {
    for (const std::string_view names : kTextNames) {
      const Columns named = columns_named(table, free, names);
      if (!named.empty()) return named.size() == 1 ? named : Columns{};
    }
  }
  Columns possible = columns_where(free, [&](std::size_t column) {
    const std::string& name = table.columns()[column];
    return !is_bookkeeping(name) && !is_one_of(column_key(name), kLabelNames[0]);
  });
  if (table.columns().size() == wanted && possible.size() == wanted && !pair_wanted) return possible;
  Columns found =
      columns_where(possible, [&](std::size_t column) { return profile_of(table, column).is_prose(); });
  if (found.empty()) {
    found = columns_where(possible, [&](std::size_t column) { return profile_of(table, column).is_words(); });
  }
  return found.size() == wanted ? found : Columns{};
}

Columns obvious_label_columns(Table& table, const Columns& taken) {
  Columns free = columns_except(table, taken);
  if (const Columns exported = exported_label_columns(table); !exported.empty()) {
    free = columns_where(free, [&](std::size_t column) { return std::ranges::count(exported, column) > 0; });
    if (free.size() == 1) return free;
  }
  for (const std::string_view names : {kLabelNames[0], kLabelNames[1], kSpacyLabelName}) {
    const Columns named = columns_named(table, free, names);
    if (!named.empty()) return named.size() == 1 ? named : Columns{};
  }
  const Columns possible = columns_where(free, [&](std::size_t column) {
    const ColumnProfile profile = profile_of(table, column);
    return !is_bookkeeping(table.columns()[column]) && profile.filled > 0 && !profile.is_identifier() &&
           !(profile.is_prose() && 2 * profile.distinct > profile.filled);
  });
  const bool all_flags =
      std::ranges::all_of(possible, [&](std::size_t column) { return profile_of(table, column).is_flags(); });
  return possible.size() == 1 || all_flags ? possible : Columns{};
}

}  // namespace tamis::data

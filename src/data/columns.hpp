// Finds the columns that the user named, and chooses the text and label columns when they are obvious.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/table.hpp"

namespace tamis::data {

using Columns = std::vector<std::size_t>;

// By its exact name, else by its name with case and spacing aside, else by its number counted from 1.
std::optional<std::size_t> find_column(const Table& table, std::string_view name);

// All of `names`, or nothing.
Columns find_columns(const Table& table, std::span<const std::string> names);

// Refuses a missing column, listing those that there are. `option` is how the user asked for it.
Columns require_columns(const Table& table, std::span<const std::string> names, const char* option);

// The columns that a model knew. Those it knew only by number say nothing about a file that has names.
Columns find_preferred(const Table& table, std::span<const std::string> names);

std::vector<std::string> column_names(const Table& table, const Columns& columns);

// One column or a pair, none of them in `taken`; empty if no choice is obvious.
Columns obvious_text_columns(Table& table, const Columns& taken, bool pair_wanted);

// One column, or several that hold only 0 and 1; empty if no choice is obvious.
Columns obvious_label_columns(Table& table, const Columns& taken);

}  // namespace tamis::data

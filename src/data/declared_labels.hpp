// Labels that a file names as such. They are names, whatever marks or numbers they are spelled with.
#pragma once

#include <optional>

#include "data/label_column.hpp"
#include "data/labels.hpp"

namespace tamis::data {

// Adds the names of a ClassLabel, which are in id order.
void declare_classes(Dataset& dataset, std::span<const std::string> names);

// Adds the names in the cells from `first_row` on, each of which is one choice or a written list of them.
void declare_choices(Dataset& dataset, std::size_t first_row);

// Classes or lists, if the cells hold nothing but what was declared and no option says how to part them.
std::optional<LabelKind> declared_kind(const Dataset& dataset, const LabelOptions& options);

// Refuses names that no cell could tell apart.
void check_declared_classes(const Dataset& dataset);

}  // namespace tamis::data

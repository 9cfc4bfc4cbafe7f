// A path such as `data.text` or `answers[0].label`, which names a field inside a cell.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/literal.hpp"

namespace tamis::data {

using Steps = std::span<const std::string>;

// What lies between the dots, where `[0]` is the step "0". Empty if it is deeper than a value can be.
std::vector<std::string> path_steps(std::string_view path);

struct NameMatch {
  std::size_t index = 0;  // of the name
  std::size_t steps = 0;  // how many it takes
};

// The one of `names` that `steps` start with. A name may hold dots, and the longest wins; exact spellings go
// before those that differ in case or spacing.
std::optional<NameMatch> match_name(std::span<const std::string_view> names, Steps steps);

struct Field {
  std::string cell;     // empty for null
  bool nested = false;  // a list or an object, as it was written
};

Field field_of(const Literal& value);

// In a list, a whole number is an index from 0, or from -1 at the end; a name is looked up in every item, and
// gives a list.
std::optional<Field> find_field(const Literal& value, Steps steps);

// Paths to the first few plain values inside `value`, each after `prefix` and a dot.
std::vector<std::string> paths_in(const Literal& value, const std::string& prefix);

}  // namespace tamis::data

// What a tagger's label cell holds: a tag for each word, or spans as annotation tools write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/literal.hpp"

namespace tamis::data {

struct WrittenSpan {
  std::int64_t start = 0;  // in characters
  std::int64_t end = 0;
  std::string type;
  std::optional<std::string> text;  // what the tool says it covers
};

// Nothing unless each item is [start, end, type] or an object with those. An empty cell has no spans.
std::optional<std::vector<WrittenSpan>> spans_in(std::string_view cell);

// Nothing unless it is a flat list, or words that are all tags.
std::optional<std::vector<std::string>> tags_in(std::string_view cell);

}  // namespace tamis::data

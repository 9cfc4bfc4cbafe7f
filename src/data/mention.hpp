// A labelled stretch of a text.
#pragma once

#include <cstdint>

namespace tamis::data {

struct Mention {
  std::uint32_t begin = 0;  // bytes
  std::uint32_t end = 0;
  std::uint32_t label = 0;  // an index into the names that go with it

  bool operator==(const Mention&) const = default;
};

}  // namespace tamis::data

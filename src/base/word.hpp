// What a tagger gives one tag to.
#pragma once

#include <cstdint>

namespace tamis {

struct Word {
  std::uint32_t begin = 0;  // bytes of the text
  std::uint32_t end = 0;
  bool inner = false;  // the caller's own word began earlier, so no entity starts or ends before this
};

}  // namespace tamis

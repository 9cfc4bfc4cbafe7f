// Text from its parts, for the files that scripts/check-gpu.sh builds with no library at hand.
#pragma once

#include <sstream>
#include <string>

namespace tamis {

template <class... Parts>
std::string joined(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

}  // namespace tamis

#include "base/errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace tamis {

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kShownBytes = 80;
  if (text.size() <= kShownBytes) return fmt::format("{:?}", text);
  std::size_t end = kShownBytes;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return fmt::format("{:?}...", text.substr(0, end));
}

std::string quoted_list(std::span<const std::string> items) {
  const std::size_t shown = std::min<std::size_t>(items.size(), 12);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list += (i == 0 ? "" : ", ") + in_quotes(items[i]);
  if (shown < items.size()) list += fmt::format(" and {} more", items.size() - shown);
  return list;
}

std::string system_message() { return std::generic_category().message(errno); }

}  // namespace tamis

// Throwing Tamis's errors, and showing users' text safely inside a message.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>

#include "tamis/error.hpp"

namespace tamis {

// The user's input is at fault.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

[[noreturn]] inline void refuse_damaged(const std::string& where, std::string_view why) {
  refuse("{}: damaged or cut short ({}); copy or download it again", where, why);
}

// Something else went wrong.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

// `text` in double quotes, shortened, with control characters escaped so that it stays on one line.
std::string in_quotes(std::string_view text);

// The first few of `items`, each in quotes, with a count of the rest.
std::string quoted_list(std::span<const std::string> items);

// "1 row", "2 rows".
inline std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// What errno says now.
std::string system_message();

}  // namespace tamis

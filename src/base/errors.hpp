// Throwing Tamis's errors, and showing users' text safely inside a message.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "tamis/error.hpp"

namespace tamis {

// An argument of a message, as it is formatted. Text may be the user's, so it can name no option.
template <class T>
decltype(auto) marked(const T& argument) {
  if constexpr (std::is_same_v<T, MarkedText>) {
    return argument.marked();
  } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, char>) {
    return argument;
  } else {
    return std::string(MarkedText::plain(fmt::format("{}", argument)).marked());
  }
}

template <class... Args>
using MessageFormat = fmt::format_string<decltype(marked(std::declval<Args>()))...>;

// `format`, and an argument that is itself a MarkedText, may name options: "try a lower @batch_size".
template <class... Args>
MarkedText worded(MessageFormat<Args...> format, const Args&... args) {
  return MarkedText(fmt::format(format, marked(args)...));
}

// The user's input is at fault.
template <class... Args>
[[noreturn]] void refuse(MessageFormat<Args...> format, const Args&... args) {
  throw InputError(worded(format, args...));
}

[[noreturn]] inline void refuse_damaged(const std::string& where, std::string_view why) {
  refuse("{}: damaged or cut short ({}); copy or download it again", where, why);
}

// Something else went wrong.
template <class... Args>
[[noreturn]] void fail(MessageFormat<Args...> format, const Args&... args) {
  throw Error(worded(format, args...));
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

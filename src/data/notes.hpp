// Notes and warnings for an observer that may be absent.
#pragma once

#include "base/errors.hpp"

#include <string>
#include <string_view>

#include "tamis/observer.hpp"

namespace tamis::data {

template <class... Args>
void note(Observer* observer, fmt::format_string<Args...> message, Args&&... args) {
  if (observer != nullptr) observer->on_note(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void warn(Observer* observer, fmt::format_string<Args...> message, Args&&... args) {
  if (observer != nullptr) observer->on_warning(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace tamis::data

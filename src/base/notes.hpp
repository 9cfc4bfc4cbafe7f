// Notes and warnings for an observer that may be absent, in its wording.
#pragma once

#include <functional>

#include "base/errors.hpp"
#include "tamis/observer.hpp"

namespace tamis {

template <class... Args>
void note(Observer* observer, MessageFormat<Args...> format, const Args&... args) {
  if (observer)
    observer->on_note(worded(format, args...).text(std::bind_front(&Observer::word_for, observer)));
}

template <class... Args>
void warn(Observer* observer, MessageFormat<Args...> format, const Args&... args) {
  if (observer)
    observer->on_warning(worded(format, args...).text(std::bind_front(&Observer::word_for, observer)));
}

}  // namespace tamis

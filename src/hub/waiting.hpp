// Waiting in a way that the observer can interrupt.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "tamis/error.hpp"
#include "tamis/observer.hpp"

namespace tamis::hub {

inline void stop_if_requested(Observer& observer) {
  if (observer.stop_requested()) {
    throw Interrupted("the download was interrupted; it goes on from the same place the next time");
  }
}

inline void wait_for(std::chrono::milliseconds time, Observer& observer) {
  constexpr std::chrono::milliseconds kSlice{100};
  for (; time.count() > 0; time -= kSlice) {
    stop_if_requested(observer);
    std::this_thread::sleep_for(std::min(time, kSlice));
  }
}

}  // namespace tamis::hub

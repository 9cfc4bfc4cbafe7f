// How the library reports progress. It never prints: a caller overrides the events that it wants.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tamis/message.hpp"
#include "tamis/metrics.hpp"

namespace tamis {

struct DownloadProgress {
  std::string_view repo;
  std::string_view file;
  std::int64_t bytes = 0;  // on disk so far, a resumed part included
  std::int64_t total = 0;  // 0 when the server does not say
  bool finished = false;
};

struct TrainProgress {
  std::int64_t step = 0;  // optimiser steps taken
  std::int64_t steps = 0;
  double epoch = 0;  // 1.5 is half-way through the second
  double loss = 0;   // a running mean over recent steps
  double learning_rate = 0;
  double tokens_per_second = 0;
  double seconds_left = 0;
};

struct ScoringProgress {
  std::int64_t rows = 0;
  std::int64_t total = 0;
};

struct Validation {
  std::int64_t step = 0;
  double epoch = 0;
  Metrics metrics;
  bool best = false;  // the best so far, and so the model that is now saved
};

// Events arrive on the thread that called the library. An exception thrown from one ends the call.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_note(std::string_view /*message*/) {}  // a choice that was made for the caller
  virtual void on_warning(std::string_view /*message*/) {}
  virtual void on_download(const DownloadProgress& /*progress*/) {}
  virtual void on_step(const TrainProgress& /*progress*/) {}
  virtual void on_scoring(const ScoringProgress& /*progress*/) {}
  virtual void on_validation(const Validation& /*validation*/) {}

  // Asked between batches. True ends the call with Interrupted.
  virtual bool stop_requested() { return false; }

  // The Wording of notes and warnings.
  virtual std::string word_for(std::string_view option) const { return flag_of(option); }
};

}  // namespace tamis

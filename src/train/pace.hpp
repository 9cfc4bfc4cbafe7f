// A run's time: how fast the device is, and how many steps fit in a limit.
#pragma once

#include <chrono>
#include <string>

#include "backend/backend.hpp"
#include "model/config.hpp"
#include "tamis/train.hpp"

namespace tamis::training {

// The seconds of "90s", "10m" or "1h30m". Refuses anything else.
double parse_duration(const std::string& text);

// "40 seconds", "12 minutes", "3 hours"
std::string rough_duration(double seconds);

struct TimeLimit {
  using Clock = std::chrono::steady_clock;

  double seconds = 0;
  Clock::time_point began = Clock::now();
  double adjustment = 0;  // more for a resumed run's earlier part, and less for downloads

  double spent() const { return std::chrono::duration<double>(Clock::now() - began).count() + adjustment; }
};

// Of the encoder's dense layers, which do nearly all of its arithmetic.
double dense_weights(const model::Config& config);

// How many weights a second training takes one token through, on all of the run's ranks together. It times a
// few matmuls, so it needs no model.
double measure_speed(const TrainOptions& options, Backend& backend);

// Follows the time that steps take, since that drifts with the rows and with the machine's other work.
class Pace {
 public:
  void add_step(double seconds);
  Index steps_in(double seconds) const;

 private:
  double step_seconds_ = 0;
  Index steps_ = 0;
};

}  // namespace tamis::training

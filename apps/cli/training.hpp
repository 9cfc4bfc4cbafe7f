// What the commands that train have in common: gentle stopping and the summary.
#pragma once

#include <functional>

#include "command.hpp"
#include "json.hpp"
#include "tamis/train.hpp"

namespace tamis::cli {

// Calls `work` with the console watching, and with signals asking it to save its state and stop.
void run_resumably(TrainOptions& options, Console& console, const std::function<void()>& work);

JsonObject training_json(const TrainOptions& options, const TrainResult& result);

// Two lines: what was trained, and what was saved.
std::string training_summary(const TrainOptions& options, const TrainResult& result);

}  // namespace tamis::cli

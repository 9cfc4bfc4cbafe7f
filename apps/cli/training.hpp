// What the commands that train have in common: flags, gentle stopping and the summary.
#pragma once

#include <functional>

#include "command.hpp"
#include "json.hpp"
#include "tamis/train.hpp"

namespace tamis::cli {

Flag data_flag(TrainOptions& o);
// `sources` are the flags that say which model is trained.
FlagGroup model_flags(TrainOptions& o, std::vector<Flag> sources);
FlagGroup label_flags(TrainOptions& options);
FlagGroup optimiser_flags(TrainOptions& o);
FlagGroup validation_flags(TrainOptions& o);

// Calls `work` with the console watching, and with signals asking it to save its state and stop.
void run_resumably(TrainOptions& options, Console& console, const std::function<void()>& work);

JsonObject training_json(const TrainOptions& options, const TrainResult& result);

// Two lines: what was trained, and what was saved.
std::string training_summary(const TrainOptions& options, const TrainResult& result);

}  // namespace tamis::cli

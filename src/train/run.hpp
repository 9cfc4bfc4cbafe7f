// One call of tamis::train from end to end: prepare, start or resume, train, and report on the model that was
// kept.
#pragma once

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "tamis/train.hpp"

namespace tamis::training {

TrainResult run(const TrainOptions& options, Backend& backend, ThreadPool& pool);

}  // namespace tamis::training

// One call of tamis::distill: the teacher scores the texts, and a student is trained to give the same scores.
#pragma once

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "tamis/compress.hpp"

namespace tamis::compress {

DistillResult run_distill(const DistillOptions& options, Backend& backend, ThreadPool& pool);

}  // namespace tamis::compress

// The calls that make a classifier smaller, once they have a back end.
#pragma once

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "tamis/compress.hpp"

namespace tamis::compress {

QuantizeResult run_quantize(const QuantizeOptions& options, Backend& backend, ThreadPool& pool);
DistillResult run_distill(const DistillOptions& options, Backend& backend, ThreadPool& pool);

}  // namespace tamis::compress

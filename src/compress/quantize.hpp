// One call of tamis::quantize: round every dense layer, then give back the sensitive ones until within
// budget.
#pragma once

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "tamis/compress.hpp"

namespace tamis::compress {

QuantizeResult run_quantize(const QuantizeOptions& options, Backend& backend, ThreadPool& pool);

}  // namespace tamis::compress

// One call of tamis::convert: write to a hidden place, read back, compare, and only then show the result.
#pragma once

#include <functional>

#include "backend/backend.hpp"
#include "base/files.hpp"
#include "base/thread_pool.hpp"
#include "tamis/convert.hpp"

namespace tamis::conversion {

// `after_writing` is given what was written, before it is read back. Tests plant faults there.
ConvertResult run_convert(const ConvertOptions& options, Backend& backend, ThreadPool& pool,
                          const std::function<void(const fs::path&)>& after_writing = {});

}  // namespace tamis::conversion

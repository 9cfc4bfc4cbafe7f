// From RuntimeOptions to threads and a back end. No other file names a back end.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "tamis/options.hpp"

namespace tamis {

struct Runtime {
  // The observer is told why, if a GPU is passed over. On a processor that has it, `preferred`
  // takes the place of an automatic precision.
  explicit Runtime(const RuntimeOptions& options, Observer* observer = nullptr,
                   Precision preferred = Precision::automatic);

  ThreadPool pool;
  std::unique_ptr<Backend> backend;
};

// The device's back end in each form that the options leave open. None has been checked.
std::vector<std::unique_ptr<Backend>> every_form(const RuntimeOptions& options, ThreadPool& pool);

}  // namespace tamis

// What the CPU's operations share: the threads, the kernels, and each thread's scratch.
#pragma once

#include <memory>
#include <vector>

#include "backend/cpu/onednn.hpp"
#include "backend/cpu/scratch.hpp"
#include "base/thread_pool.hpp"

namespace tamis::cpu {

struct alignas(64) Worker {
  Arena arena;
  Scratch panels{arena};
  Scratch sums{arena};
  // Attention's.
  Scratch values{arena};
  Scratch scores{arena};
  Scratch weights{arena};
  Scratch weight_gradient{arena};
  Scratch score_gradient{arena};
  Scratch transposed{arena};

  std::unique_ptr<OneDnn> onednn;  // null where our own kernels compute the products
};

struct Workers {
  Workers(ThreadPool& threads, const Kernels& selected, bool use_onednn)
      : pool(threads), kernels(selected), each(threads.size()) {
    for (Worker& worker : each) worker.onednn = use_onednn ? std::make_unique<OneDnn>() : nullptr;
  }

  ThreadPool& pool;
  const Kernels kernels;
  std::vector<Worker> each;
  Arena arena;
  Scratch shared{arena};  // passes results from one round of tasks to the next
  Scratch ranges{arena};  // of an int8 product's inputs
};

}  // namespace tamis::cpu

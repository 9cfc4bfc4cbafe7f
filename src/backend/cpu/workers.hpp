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
  // For rounding a right-hand side to 8 bits.
  Scratch levels{arena};
  Scratch columns{arena};
  // Attention's; a path's basis borrows the first.
  Scratch values{arena};
  Scratch scores{arena};
  Scratch weights{arena};
  Scratch weight_gradient{arena};
  Scratch score_gradient{arena};
  Scratch transposed{arena};

  std::unique_ptr<OneDnn> onednn;  // null where our own kernels compute the matmuls
};

struct Workers {
  Workers(ThreadPool& threads, const Kernels& selected, bool use_onednn)
      : pool(threads), kernels(selected), int8_is_faster(!use_onednn), each(threads.size()) {
    for (Worker& worker : each) worker.onednn = use_onednn ? std::make_unique<OneDnn>() : nullptr;
  }

  ThreadPool& pool;
  const Kernels kernels;
  const bool int8_is_faster;  // oneDNN is used with AMX, and where the int8 kernel is a plain loop
  std::vector<Worker> each;
  Arena arena;
  Scratch shared{arena};  // passes results from one round of tasks to the next
  Scratch ranges{arena};  // of an int8 matmul's inputs
  Scratch smoothing{arena};
  // For a matmul along a path.
  Scratch shares{arena};
  Scratch images{arena};
};

}  // namespace tamis::cpu

// What the CPU's operations share: the threads, the kernels, and each thread's scratch.
#pragma once

#include <memory>
#include <vector>

#include "backend/cpu/arithmetic.hpp"
#include "backend/cpu/onednn.hpp"
#include "backend/cpu/rotations.hpp"
#include "backend/cpu/scratch.hpp"
#include "base/thread_pool.hpp"

namespace tamis::cpu {

struct alignas(64) Worker {
  Arena arena;
  Scratch panels{arena};
  Scratch sums{arena};
  // For rounding a right-hand side to integers.
  Scratch levels{arena};
  Scratch columns{arena};
  // Attention's; a path's basis borrows the first.
  Scratch values{arena};
  Scratch scores{arena};
  Scratch weights{arena};
  Scratch weight_gradient{arena};
  Scratch score_gradient{arena};
  Scratch transposed{arena};
  Scratch keys{arena};
  Scratch key_sums{arena};
  Scratch block{arena};
  Scratch rotated_queries{arena};
  Scratch rotated_keys{arena};
  // For relative positions.
  Scratch buckets{arena};
  Scratch biases{arena};
  Scratch turned_relative_keys{arena};
  Scratch query_terms{arena};
  Scratch key_terms{arena};
  Scratch converted{arena};

  std::unique_ptr<OneDnn> onednn;  // made when it is first needed
};

struct Workers {
  Workers(ThreadPool& threads, const Processor& processor, bool by_onednn)
      : pool(threads),
        kernels(select_kernels(processor.isa)),
        f32(float_arithmetic(DType::f32, {kernels.multiply_f32}, by_onednn)),
        bf16(float_arithmetic(DType::bf16, bf16_micro_kernel(processor), by_onednn)),
        int16(int16_arithmetic(processor)),
        int8(int8_arithmetic(processor)),
        each(threads.size()) {}

  const Arithmetic& arithmetic_of(DType operand) const {
    return operand == DType::bf16 ? bf16 : operand == DType::i16 ? int16 : f32;
  }

  LeftSide room_for_levels(DType dtype, Index rows, Index depth) {
    return {shared.matrix(dtype, rows, depth), Matrix::over(ranges.words(2 * rows), DType::f32, rows, 2)};
  }

  ThreadPool& pool;
  const Kernels& kernels;
  const Arithmetic f32;
  const Arithmetic bf16;
  const Arithmetic int16;
  const Arithmetic int8;
  std::vector<Worker> each;
  Arena arena;
  Scratch shared{arena};  // passes results from one round of tasks to the next
  Scratch ranges{arena};  // of an integer matmul's inputs
  Scratch smoothing{arena};
  Scratch bias_sums{arena};
  Rotations rotations;
};

}  // namespace tamis::cpu

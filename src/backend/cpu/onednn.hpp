// Matmuls through oneDNN, and what oneDNN knows of the processor.
#pragma once

#include <memory>

#include "backend/cpu/panels.hpp"

namespace tamis::cpu {

// On x86, heeds oneDNN's own switch, DNNL_MAX_CPU_ISA, so that one variable limits all of our kernels.
Processor detect_processor();

// One worker's matmuls, each on the calling thread alone.
class OneDnn {
 public:
  OneDnn();
  OneDnn(const OneDnn&) = delete;
  OneDnn& operator=(const OneDnn&) = delete;
  ~OneDnn();

  // a * b in f32, until the next call. Absent if oneDNN has only its reference loop for these operands, which
  // is a thousand times slower than our kernels.
  Matrix multiply(const Matrix& a, const Panels& b);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tamis::cpu

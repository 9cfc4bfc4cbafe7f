// Matmuls through oneDNN, and what oneDNN knows of the processor.
#pragma once

#include <memory>

#include "backend/cpu/panels.hpp"

namespace tamis::cpu {

// Heeds oneDNN's own switch, DNNL_MAX_CPU_ISA, so that one variable limits all of our kernels.
struct Processor {
  Isa isa = Isa::best;
  bool bf16 = false;
  bool amx = false;
  bool vnni = false;  // on the vectors of `isa`
};

Processor detect_processor();

// One worker's matmuls, each on the calling thread alone.
class OneDnn {
 public:
  OneDnn();
  OneDnn(const OneDnn&) = delete;
  OneDnn& operator=(const OneDnn&) = delete;
  ~OneDnn();

  // c = a * b. Each new shape costs a compilation, so rows are taken in a few fixed counts.
  void multiply(const Matrix& a, const Panels& b, const Matrix& c, bool accumulate);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tamis::cpu

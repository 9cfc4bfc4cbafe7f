// A dense layer's matmuls in any arithmetic, cut into tiles for the threads.
#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/workers.hpp"

namespace tamis::cpu {

struct Matmul {
  Matrix left;
  Unpacked right;
  Matrix prepared;  // `right` as panels; if absent, each task packs its own part
  Epilogue epilogue;

  static Matmul of(const op::Linear& args);
  static Matmul of(const op::InputGradient& args);
};

// `left` is the arithmetic's form of matmul.left.
void run_matmul(Workers& workers, const Arithmetic& arithmetic, const LeftSide& left, const Matmul& matmul);

// On the calling thread.
void multiply_tile(const Kernels& kernels, const Arithmetic& arithmetic, Worker& worker, const Matrix& left,
                   const Panels& right, const Epilogue& epilogue);

Buffer prepare_weight(Workers& workers, const Unpacked& weight, DType operand, Arena& arena);

void run_int8_linear(Workers& workers, const op::Int8Linear& args);

class TiledMatmuls final : public Matmuls {
 public:
  // With no `arithmetic`, the operands' type decides. A prepared weight keeps the one that it was prepared
  // for, unless this is int8 and the weight is there in float too.
  TiledMatmuls(Workers& workers, const Arithmetic* arithmetic) : workers_(workers), arithmetic_(arithmetic) {}

  void linear(const op::Linear& args) override;
  void input_gradient(const op::InputGradient& args) override {
    run(Matmul::of(args), /*activations=*/false);
  }
  void weight_gradient(const op::WeightGradient& args) override;

  void run(const Matmul& matmul, bool activations);

 private:
  const Arithmetic& arithmetic_for(const Matmul& matmul) const;

  Workers& workers_;
  const Arithmetic* arithmetic_;
};

}  // namespace tamis::cpu

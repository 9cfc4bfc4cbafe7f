// Matmuls by cuBLASLt, with a plan kept for each shape.
#pragma once

#include <cublasLt.h>

#include <string>
#include <unordered_map>

#include "backend/cuda/driver.hpp"
#include "backend/cuda/geometry.hpp"

namespace tamis::cuda {

class Cublas {
 public:
  Cublas();

  void run(const Matmul& matmul, cudaStream_t stream);

 private:
  using MatrixLayout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

  struct Plan {
    Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;
    MatrixLayout a, b, d;
    cublasLtMatmulAlgo_t algorithm;
  };

  static MatrixLayout describe(const Layout& layout);
  Plan make_plan(const Matmul& matmul) const;

  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  GpuBytes workspace_;
  std::unordered_map<std::string, Plan> plans_;  // by the bytes of their MatmulShape
};

}  // namespace tamis::cuda

#include "backend/cuda/matmuls.hpp"

#include "base/joined.hpp"
#include "tamis/error.hpp"

namespace tamis::cuda {
namespace {

// What NVIDIA recommends for Hopper.
constexpr std::uint64_t kWorkspaceBytes = std::uint64_t{32} << 20U;
// Explanations have a new shape for each length of text.
constexpr std::size_t kMostPlans = 8192;

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED)
    throw Error(MarkedText(
        "out of GPU memory in cuBLASLt; try a lower @token_budget, a smaller model or @device cpu"));
  throw Error(joined("cuBLASLt failed: ", cublasLtGetStatusString(status),
                     "; `tamis selftest --device cuda` checks the GPU"));
}

template <class Value>
void set_attribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, Value value) {
  check_blas(cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof value));
}

template <class Value>
void prefer(cublasLtMatmulPreference_t wishes, cublasLtMatmulPreferenceAttributes_t name, Value value) {
  check_blas(cublasLtMatmulPreferenceSetAttribute(wishes, name, &value, sizeof value));
}

}  // namespace

Cublas::Cublas() : workspace_(gpu_bytes(kWorkspaceBytes)) {
  cublasLtHandle_t handle = nullptr;
  check_blas(cublasLtCreate(&handle));
  handle_.reset(handle);
}

Cublas::MatrixLayout Cublas::describe(const Layout& layout) {
  cublasLtMatrixLayout_t described = nullptr;
  check_blas(cublasLtMatrixLayoutCreate(&described, layout.dtype == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F,
                                        layout.rows, layout.cols, layout.leading));
  return MatrixLayout(described);
}

Cublas::Plan Cublas::make_plan(const Matmul& matmul) const {
  const MatmulShape& shape = matmul.shape;
  Plan plan{.a = describe(shape.a), .b = describe(shape.b), .d = describe(shape.d)};
  cublasLtMatmulDesc_t operation = nullptr;
  // Not TF32: --precision f32 means what it means on the processor.
  check_blas(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  plan.operation.reset(operation);
  set_attribute<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA,
                              shape.transpose_a != 0 ? CUBLAS_OP_T : CUBLAS_OP_N);
  set_attribute<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB,
                              shape.transpose_b != 0 ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (shape.bias_alignment != 0) {
    set_attribute<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    // The search reads the bias's alignment from it.
    set_attribute(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, matmul.bias);
  }

  cublasLtMatmulPreference_t wishes = nullptr;
  check_blas(cublasLtMatmulPreferenceCreate(&wishes));
  const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(wishes);
  prefer(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  // The other schemes round partial sums to the output's type.
  prefer<std::uint32_t>(wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                        CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  prefer<std::uint32_t>(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, shape.a.alignment);
  prefer<std::uint32_t>(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, shape.b.alignment);
  prefer<std::uint32_t>(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, shape.d.alignment);
  prefer<std::uint32_t>(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, shape.d.alignment);

  // The first choice, never the fastest of a trial: the same arguments must give the same bits in every run.
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  check_blas(cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation, plan.a.get(), plan.b.get(),
                                            plan.d.get(), plan.d.get(), wishes, 1, &best, &found));
  check_blas(found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : best.state);
  plan.algorithm = best.algo;
  return plan;
}

void Cublas::run(const Matmul& matmul, cudaStream_t stream) {
  const std::string key(reinterpret_cast<const char*>(&matmul.shape), sizeof matmul.shape);
  auto found = plans_.find(key);
  if (found == plans_.end()) {
    if (plans_.size() >= kMostPlans) plans_.clear();
    found = plans_.emplace(key, make_plan(matmul)).first;
  }
  const Plan& plan = found->second;
  if (matmul.bias != nullptr)
    set_attribute(plan.operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, matmul.bias);
  const float alpha = 1;
  const float beta = matmul.accumulate != 0 ? 1 : 0;
  check_blas(cublasLtMatmul(handle_.get(), plan.operation.get(), &alpha, matmul.a, plan.a.get(), matmul.b,
                            plan.b.get(), &beta, matmul.d, plan.d.get(), matmul.d, plan.d.get(),
                            &plan.algorithm, workspace_.get(), kWorkspaceBytes, stream));
}

}  // namespace tamis::cuda

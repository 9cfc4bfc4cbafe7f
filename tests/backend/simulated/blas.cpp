// cuBLASLt's matmul in plain loops, with the conditions that its manual and header state.
#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "backend/simulated/gpu.hpp"
#include "tensor/dtype.hpp"

namespace tamis::simulated {
namespace {

// Column-major, as is the default.
struct Columns {
  cudaDataType type;
  std::uint64_t rows;
  std::uint64_t cols;
  std::uint64_t leading;

  std::size_t element_bytes() const { return type == CUDA_R_32F ? 4 : 2; }
  std::byte* find(const void* address, std::size_t alignment) const {
    return resolve(address, ((cols - 1) * leading + rows) * element_bytes(), alignment);
  }
  float get(const std::byte* data, std::uint64_t row, std::uint64_t col) const {
    const std::uint64_t index = col * leading + row;
    return type == CUDA_R_32F ? reinterpret_cast<const float*>(data)[index]
                              : to_float(reinterpret_cast<const Bf16*>(data)[index]);
  }
  void set(std::byte* data, std::uint64_t row, std::uint64_t col, float value) const {
    if (type == CUDA_R_32F) reinterpret_cast<float*>(data)[col * leading + row] = value;
    if (type != CUDA_R_32F) reinterpret_cast<Bf16*>(data)[col * leading + row] = to_bf16(value);
  }
  // Column after column, of the matrix or of its transpose.
  std::vector<float> values(const std::byte* data, bool transposed) const {
    std::vector<float> all(rows * cols);
    for (std::uint64_t col = 0; col < cols; ++col) {
      for (std::uint64_t row = 0; row < rows; ++row)
        all[transposed ? row * cols + col : col * rows + row] = get(data, row, col);
    }
    return all;
  }
};

struct Operation {
  std::int32_t transpose_a = CUBLAS_OP_N;
  std::int32_t transpose_b = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

// It is also the algorithm: one that needs all that it was promised.
struct Promises {
  std::array<std::uint32_t, 4> alignments = {256, 256, 256, 256};
  std::uint64_t workspace = 0;
  std::uint32_t reductions = 0;
};

template <class Value>
void take(Value& field, const void* value, std::size_t bytes) {
  require(bytes == sizeof field, "an attribute of the wrong size");
  std::memcpy(&field, value, bytes);
}

template <class Own, class Handle>
cublasStatus_t create(Handle* handle, Own own) {
  *handle = reinterpret_cast<Handle>(new Own(own));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Own>
cublasStatus_t destroy(void* handle) {
  delete static_cast<Own*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Own>
Own& as(void* handle) {
  return *static_cast<Own*>(handle);
}

void check_shapes(const Operation& how, const Columns& a, const Columns& b, const Columns& d) {
  require(a.type == b.type && (d.type == a.type || d.type == CUDA_R_32F),
          "types that cuBLASLt does not multiply");
  const bool turn_a = how.transpose_a == CUBLAS_OP_T;
  const bool turn_b = how.transpose_b == CUBLAS_OP_T;
  require((turn_a ? a.cols : a.rows) == d.rows && (turn_b ? b.rows : b.cols) == d.cols &&
              (turn_a ? a.rows : a.cols) == (turn_b ? b.cols : b.rows),
          "factors that do not fit");
}

}  // namespace
}  // namespace tamis::simulated

using namespace tamis::simulated;

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return "a simulated error"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, 0); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<int>(handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t cols, std::int64_t leading) {
  require(rows > 0 && cols > 0 && leading >= static_cast<std::int64_t>(rows),
          "columns that are empty or overlap");
  return create(layout, Columns{type, rows, cols, static_cast<std::uint64_t>(leading)});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy<Columns>(layout); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  require(compute == CUBLAS_COMPUTE_32F && scale == CUDA_R_32F, "a compute type that is not simulated");
  return create(operation, Operation());
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<Operation>(operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t name, const void* value,
                                              std::size_t bytes) {
  auto& how = as<Operation>(operation);
  switch (name) {
    case CUBLASLT_MATMUL_DESC_TRANSA:
      take(how.transpose_a, value, bytes);
      break;
    case CUBLASLT_MATMUL_DESC_TRANSB:
      take(how.transpose_b, value, bytes);
      break;
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
      take(how.epilogue, value, bytes);
      break;
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
      take(how.bias, value, bytes);
      break;
    default:
      fault("an attribute that is not simulated");
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* wishes) {
  return create(wishes, Promises());
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t wishes) {
  return destroy<Promises>(wishes);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t wishes,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, std::size_t bytes) {
  auto& promises = as<Promises>(wishes);
  if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
    take(promises.workspace, value, bytes);
  } else if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
    take(promises.reductions, value, bytes);
  } else {
    take(promises.alignments.at(name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES), value, bytes);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t wishes, int /*wanted*/,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  check_shapes(as<Operation>(operation), as<Columns>(a), as<Columns>(b), as<Columns>(d));
  static_assert(sizeof(Promises) <= sizeof results->algo);
  *results = {.state = CUBLAS_STATUS_SUCCESS};
  std::memcpy(&results->algo, wishes, sizeof(Promises));
  // As a library might that has kernels in bf16 for the tensor cores alone.
  const auto& alignments = as<Promises>(wishes).alignments;
  const bool lacking = has_planted_fault("alignment") && as<Columns>(a).type == CUDA_R_16BF &&
                       std::ranges::min(alignments) < 16;
  *found = lacking ? 0 : 1;
  return CUBLAS_STATUS_SUCCESS;
}

// D = alpha op(A) op(B) + beta C + bias, where the bias has one value of D's type for each of D's rows.
cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  Promises promises;
  std::memcpy(static_cast<void*>(&promises), algorithm, sizeof promises);
  require(c == d && c_layout == d_layout, "a matmul out of place, which is not simulated");
  require(workspace_bytes >= promises.workspace, "less workspace than was promised");
  const float scale = *static_cast<const float*>(alpha) * (has_planted_fault("matmuls") ? 1.1F : 1);
  const float kept = *static_cast<const float*>(beta);
  enqueue(stream, [=, how = as<Operation>(operation), left = as<Columns>(a_layout),
                   right = as<Columns>(b_layout), result = as<Columns>(d_layout)] {
    check_shapes(how, left, right, result);
    resolve(workspace, workspace_bytes, 256);
    const std::vector<float> rows =
        left.values(left.find(a, promises.alignments[0]), how.transpose_a != CUBLAS_OP_T);
    const std::vector<float> cols =
        right.values(right.find(b, promises.alignments[1]), how.transpose_b == CUBLAS_OP_T);
    std::byte* target = result.find(d, std::max(promises.alignments[2], promises.alignments[3]));
    const Columns bias{result.type, result.rows, 1, result.rows};
    const std::byte* biases = how.epilogue == CUBLASLT_EPILOGUE_BIAS ? bias.find(how.bias, 16) : nullptr;
    const std::uint64_t depth = rows.size() / result.rows;
    for (std::uint64_t col = 0; col < result.cols; ++col) {
      for (std::uint64_t row = 0; row < result.rows; ++row) {
        float sum = scale * std::inner_product(&rows[row * depth], &rows[row * depth] + depth,
                                               &cols[col * depth], 0.F);
        if (kept != 0) sum += kept * result.get(target, row, col);
        result.set(target, row, col, biases != nullptr ? sum + bias.get(biases, row, 0) : sum);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

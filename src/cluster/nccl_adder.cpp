// The NCCL module: sums between GPUs, on a stream of its own so that they overlap the backward pass.
#include <cuda_runtime_api.h>
#include <nccl.h>

#include <cstring>
#include <utility>

#include "cluster/transport.hpp"
#include "tamis/error.hpp"

namespace tamis::cluster {
namespace {

void require(ncclResult_t status) {
  if (status == ncclSuccess) return;
  throw Error(std::string("NCCL failed: ") + ncclGetErrorString(status) + "; NCCL_DEBUG=WARN says more");
}

void require(cudaError_t status) {
  if (status != cudaSuccess) throw Error(std::string("NCCL's GPU failed: ") + cudaGetErrorString(status));
}

class NcclAdder final : public Adder {
 public:
  explicit NcclAdder(Transport& transport) {
    ncclUniqueId id{};
    if (transport.rank() == 0) require(ncclGetUniqueId(&id));
    std::memcpy(id.internal, transport.gather({id.internal, sizeof id.internal})[0].data(),
                sizeof id.internal);
    require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    require(ncclCommInitRank(&communicator_, transport.size(), id, transport.rank()));
  }

  ~NcclAdder() override {
    if (communicator_ != nullptr) ncclCommDestroy(communicator_);
    cudaStreamDestroy(stream_);
  }

  void start(std::span<const Matrix> bucket) override {
    require(ncclGroupStart());
    for (const Matrix& matrix : bucket)
      require(
          ncclAllReduce(matrix.data, matrix.data, matrix.size(), ncclFloat, ncclSum, communicator_, stream_));
    require(ncclGroupEnd());
  }

  // A lost peer shows only as the communicator's error, while the stream waits for ever.
  void finish() override {
    cudaError_t status = cudaSuccess;
    while ((status = cudaStreamQuery(stream_)) == cudaErrorNotReady) {
      ncclResult_t fault = ncclSuccess;
      require(ncclCommGetAsyncError(communicator_, &fault));
      require(fault);
    }
    require(status);
  }

  void abandon() noexcept override {
    if (communicator_ != nullptr) ncclCommAbort(std::exchange(communicator_, nullptr));
  }

 private:
  cudaStream_t stream_ = nullptr;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace
}  // namespace tamis::cluster

tamis::cluster::Adder* tamis_nccl_adder(const char* release, tamis::cluster::Transport& transport) {
  return std::string_view(release) == TAMIS_VERSION ? new tamis::cluster::NcclAdder(transport) : nullptr;
}

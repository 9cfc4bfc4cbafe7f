// The NCCL adder as rank 1 of 2, against stand-ins that do nothing until the stream is waited for.
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>
#include <nccl.h>

#include <memory>

#include "cluster/transport.hpp"
#include "tamis/error.hpp"

namespace {

struct StandIn {
  std::vector<std::span<float>> pending;  // the other rank brings a 1 for each value
  bool grouped = false;
  ncclResult_t fault = ncclSuccess;
  std::string ending;
} stand_in;

class SecondRank final : public tamis::cluster::Transport {
 public:
  int rank() const override { return 1; }
  int size() const override { return 2; }
  std::vector<std::string> gather(std::string_view own) override {
    return {std::string(own.size(), 'L'), std::string(own)};
  }
  void start(std::span<const tamis::Matrix> /*bucket*/) override { ADD_FAILURE(); }
  void finish() override { ADD_FAILURE(); }
  void abandon() noexcept override {}
};

}  // namespace

// NOLINTBEGIN(readability-*): NVIDIA's names
ncclResult_t ncclGetUniqueId(ncclUniqueId*) { return ncclInvalidUsage; }
ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int ranks, ncclUniqueId id, int rank) {
  stand_in = {};
  *communicator = reinterpret_cast<ncclComm_t>(&stand_in);
  return ranks == 2 && rank == 1 && id.internal[sizeof id.internal - 1] == 'L' ? ncclSuccess
                                                                               : ncclInvalidUsage;
}
ncclResult_t ncclCommDestroy(ncclComm_t) { return stand_in.ending += "destroyed", ncclSuccess; }
ncclResult_t ncclCommAbort(ncclComm_t) { return stand_in.ending += "aborted", ncclSuccess; }
ncclResult_t ncclGroupStart() { return stand_in.grouped = true, ncclSuccess; }
ncclResult_t ncclGroupEnd() { return stand_in.grouped = false, ncclSuccess; }
ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* fault) {
  return *fault = stand_in.fault, ncclSuccess;
}
const char* ncclGetErrorString(ncclResult_t) { return "a fault"; }
ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t, cudaStream_t) {
  stand_in.pending.emplace_back(static_cast<float*>(to), count);
  return from == to && type == ncclFloat && operation == ncclSum && stand_in.grouped ? ncclSuccess
                                                                                     : ncclInvalidUsage;
}
const char* cudaGetErrorString(cudaError_t) { return "a fault"; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t) {
  if (stand_in.pending.empty()) return cudaSuccess;
  if (stand_in.grouped || stand_in.fault != ncclSuccess) return cudaErrorNotReady;
  for (float& value : stand_in.pending.back()) value += 1;
  stand_in.pending.pop_back();
  return cudaErrorNotReady;
}
// NOLINTEND(readability-*)

namespace tamis::cluster {

TEST(Nccl, SumsEveryMatrixAndReportsALostPeer) {
  SecondRank transport;
  EXPECT_EQ(tamis_nccl_adder("another release", transport), nullptr);
  std::unique_ptr<Adder> adder(tamis_nccl_adder(TAMIS_VERSION, transport));
  std::vector<float> values{1, 2, 3, 4, 5, 6};
  const std::vector bucket{Matrix::over(values.data(), DType::f32, 2, 2),
                           Matrix::over(&values[5], DType::f32, 1, 1)};
  adder->start(bucket);
  adder->finish();
  EXPECT_THAT(values, testing::ElementsAre(2, 3, 4, 5, 5, 7));

  stand_in.fault = ncclRemoteError;
  adder->start(bucket);
  EXPECT_THROW(adder->finish(), Error);
  adder->abandon();
  adder.reset();
  EXPECT_EQ(stand_in.ending, "aborted");
}

}  // namespace tamis::cluster

#include "backend/cuda/recording.hpp"

#include <cstring>
#include <utility>

namespace tamis::cuda {
namespace {

constexpr int kFewestWorthAGraph = 8;
// A base-size model in training has about six for each shape of batch.
constexpr std::size_t kMostGraphs = 1024;

template <class T>
T read_at(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Whether `status` is that error, which CUDA then forgets.
bool forgive(cudaError_t status, cudaError_t harmless) {
  if (status == harmless) cudaGetLastError();
  return status == harmless;
}

}  // namespace

void Recording::copy(const void* source, void* target, std::size_t bytes) {
  const Copy arguments{source, target, bytes};
  add({Kind::copy, sizeof arguments}, &arguments);
}

void Recording::add(const Command& command, const void* arguments) {
  work_.append(reinterpret_cast<const char*>(&command), sizeof command);
  work_.append(static_cast<const char*>(arguments), command.bytes);
  ++commands_;
}

void Recording::play(cudaStream_t stream) {
  // Taken out first, so that work that fails is not tried again.
  std::string work = std::exchange(work_, {});
  work_.reserve(work.size());
  if (std::exchange(commands_, 0) < kFewestWorthAGraph || !use_graphs_) return issue(work, stream);
  const auto known = graphs_.find(work);
  if (known == graphs_.end()) {
    // This also makes cuBLASLt's plans and loads its kernels, which is best not done during a capture.
    issue(work, stream);
    if (graphs_.size() >= kMostGraphs) graphs_.clear();
    graphs_.emplace(std::move(work), nullptr);
    return;
  }
  if (!known->second) known->second = capture(work, stream);
  if (!known->second) return issue(work, stream);
  check(cudaGraphLaunch(known->second.get(), stream), "launching a graph");
}

void Recording::issue(std::string& work, cudaStream_t stream) {
  for (char* next = work.data(); next != work.data() + work.size();) {
    const auto command = read_at<Command>(next);
    char* arguments = next + sizeof command;
    next = arguments + command.bytes;
    if (command.kind == Kind::matmul) {
      matmuls_.run(read_at<Matmul>(arguments), stream);
    } else if (command.kind == Kind::copy) {
      const auto [source, target, bytes] = read_at<Copy>(arguments);
      check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, stream), "copying");
    } else {
      void* parameter = arguments;
      const dim3 grid(command.grid.x, command.grid.y, command.grid.z);
      check(cudaLaunchKernel(command.function, grid, dim3(command.threads), &parameter, 0, stream),
            "launching a kernel");
    }
  }
}

Recording::Graph Recording::capture(std::string& work, cudaStream_t stream) {
  constexpr const char* kDoing = "making a graph (TAMIS_CUDA_GRAPHS=off does without)";
  // Other threads may use the GPU meanwhile.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), kDoing);
  std::exception_ptr failure;
  try {
    issue(work, stream);
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(graph);
  // A thread that waits for the whole GPU spoils a capture in any mode. Closing another model does so.
  if (forgive(ended, cudaErrorStreamCaptureInvalidated)) return nullptr;
  if (failure) std::rethrow_exception(failure);
  check(ended, kDoing);
  cudaGraphExec_t ready = nullptr;
  const cudaError_t made = cudaGraphInstantiateWithFlags(&ready, graph, 0);
  if (forgive(made, cudaErrorMemoryAllocation)) return nullptr;
  check(made, kDoing);
  return Graph(ready);
}

}  // namespace tamis::cuda

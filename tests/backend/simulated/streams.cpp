// The CUDA runtime's streams, events and graphs. Work is put off until the last moment that CUDA allows.
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <deque>
#include <memory>
#include <set>

#include "backend/simulated/gpu.hpp"

using WorkList = std::vector<std::function<void()>>;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.
struct CUstream_st {
  std::deque<std::function<void()>> waiting;
  std::int64_t done = 0;
  std::unique_ptr<WorkList> capture;
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::int64_t after = 0;
  pid_t process = getpid();
};

struct CUgraph_st {
  WorkList work;
};

struct CUgraphExec_st {
  std::shared_ptr<WorkList> work;
};
// NOLINTEND(readability-identifier-naming)

namespace tamis::simulated {
namespace {

std::set<cudaStream_t> streams;
thread_local bool capturing = false;

void run_until(cudaStream_t stream, std::int64_t count) {
  forbid_in_capture();
  for (; stream->done < count; ++stream->done, stream->waiting.pop_front()) stream->waiting.front()();
}

}  // namespace

void forbid_in_capture() { require(!capturing, "a call that a capture does not allow"); }

bool is_spoilt(cudaStream_t stream) { return stream->capture && has_planted_fault("captures"); }

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const Lock lock(calls);
  require_first_gpu();
  require(streams.contains(stream), "work for the default stream, or for one that is gone");
  if (stream->capture) return stream->capture->push_back(std::move(work));
  ++counts.launches;
  stream->waiting.push_back(std::move(work));
}

}  // namespace tamis::simulated

using namespace tamis::simulated;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const Lock lock(calls);
  require_first_gpu();
  streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Lock lock(calls);
  ++counts.waits;
  run_until(stream, stream->done + std::ssize(stream->waiting));
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const Lock lock(calls);
  cudaStreamSynchronize(stream);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Lock lock(calls);
  forbid_in_capture();
  *event = {stream, stream->done + std::ssize(stream->waiting)};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Lock lock(calls);
  // What CUDA answers to any call in a forked process.
  if (event->process != getpid()) return cudaErrorInitializationError;
  if (event->stream != nullptr) run_until(event->stream, event->after);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  forbid_in_capture();
  capturing = true;
  stream->capture = std::make_unique<WorkList>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  require(capturing && stream->capture, "the end of a capture that this thread did not begin");
  capturing = false;
  const std::unique_ptr<WorkList> work = std::move(stream->capture);
  if (has_planted_fault("captures")) return cudaErrorStreamCaptureInvalidated;
  *graph = new CUgraph_st{std::move(*work)};
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  const Lock lock(calls);
  if (has_planted_fault("graph-memory")) return cudaErrorMemoryAllocation;
  ++counts.graphs_made;
  *ready = new CUgraphExec_st{std::make_shared<WorkList>(graph->work)};
  if (has_planted_fault("graphs")) (*ready)->work->pop_back();
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
  const Lock lock(calls);
  ++counts.graph_launches;
  enqueue(stream, [work = ready->work] {
    for (const auto& step : *work) step();
  });
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
  delete ready;
  return cudaSuccess;
}

// Work for the GPU, written down as bytes. When the same bytes come a second time they become a CUDA graph,
// which from then on costs one launch. So no caller has to know of graphs, and none can replay one that is
// out of date.
#pragma once

#include <string>
#include <unordered_map>

#include "backend/cuda/matmuls.hpp"

namespace tamis::cuda {

class Recording {
 public:
  explicit Recording(bool graphs) : use_graphs_(graphs) {}

  template <class Kernel>
  void launch(Grid grid, const Kernel& kernel) {
    if (grid.x == 0 || grid.y == 0) return;
    add({Kind::kernel, sizeof kernel, entry_point<Kernel>(), grid, Kernel::kThreads}, &kernel);
  }
  void multiply(const Matmul& matmul) { add({Kind::matmul, sizeof matmul}, &matmul); }
  // Within the GPU's memory.
  void copy(const void* source, void* target, std::size_t bytes);

  int commands() const { return commands_; }

  // Hands all to the stream, and starts afresh.
  void play(cudaStream_t stream);

  // Graphs hold addresses, so they must go when memory does.
  void forget_graphs() { graphs_.clear(); }

 private:
  enum class Kind { kernel, matmul, copy };

  struct Command {
    Kind kind;
    unsigned bytes;  // of the arguments that follow
    const void* function = nullptr;
    Grid grid;
    unsigned threads = 0;
  };
  static_assert(std::has_unique_object_representations_v<Command>);

  struct Copy {
    const void* source;
    void* target;
    std::size_t bytes;
  };

  using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

  void add(const Command& command, const void* arguments);
  void issue(std::string& work, cudaStream_t stream);
  // Null if no graph can be had just now. None of the work has then been done.
  Graph capture(std::string& work, cudaStream_t stream);

  bool use_graphs_;
  Cublas matmuls_;
  std::string work_;
  int commands_ = 0;
  std::unordered_map<std::string, Graph> graphs_;  // null for work that has no graph yet
};

}  // namespace tamis::cuda

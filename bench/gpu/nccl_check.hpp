// The NCCL module's sums between GPUs, with files in place of MPI.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "backend/cuda/module.hpp"
#include "backend/transfer.hpp"
#include "base/joined.hpp"
#include "cluster/transport.hpp"

namespace tamis::bench {

// The ranks meet once, in a folder that starts empty.
class FolderTransport final : public cluster::Transport {
 public:
  FolderTransport(int rank, int ranks, std::filesystem::path folder)
      : rank_(rank), ranks_(ranks), folder_(std::move(folder)) {}

  int rank() const override { return rank_; }
  int size() const override { return ranks_; }

  std::vector<std::string> gather(std::string_view own) override {
    std::ofstream(folder_ / joined(rank_, ".part"), std::ios::binary) << own;
    std::filesystem::rename(folder_ / joined(rank_, ".part"), folder_ / joined(rank_));
    std::vector<std::string> all;
    for (int other = 0; other < ranks_; ++other) {
      while (!exists(folder_ / joined(other))) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      all.push_back(joined(std::ifstream(folder_ / joined(other), std::ios::binary).rdbuf()));
    }
    return all;
  }

  void start(std::span<const Matrix> /*bucket*/) override { throw std::logic_error("it adds nothing up"); }
  void finish() override {}
  void abandon() noexcept override {}

 private:
  int rank_;
  int ranks_;
  std::filesystem::path folder_;
};

inline decltype(&tamis_nccl_adder) load_nccl(const std::string& file) {
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "tamis_nccl_adder") : nullptr;
  if (entry == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<decltype(&tamis_nccl_adder)>(entry);
}

// On memory of the CUDA module, which has a runtime of its own. Every value and sum is exact in f32.
inline void check_sums(decltype(&tamis_nccl_adder) open, int rank, int ranks, const std::string& folder) {
  constexpr Index kValues = 100'003;
  const std::unique_ptr<Backend> gpu = cuda::load_backend({DType::f32});
  FolderTransport transport(rank, ranks, folder);
  const std::unique_ptr<cluster::Adder> adder(open(TAMIS_VERSION, transport));
  if (!adder) throw std::runtime_error("the NCCL module is from another release");
  Arena arena(gpu->memory());
  const Buffer values = arena.allocate(DType::f32, 3, kValues);
  fill_from_host(*gpu, values, [&](const Matrix& own) {
    for (Index i = 0; i < own.size(); ++i) own.floats()[i] = static_cast<float>(i * (rank + 1));
  });
  gpu->finish();
  adder->start(std::vector{values.row_range(0, 1), values.row_range(1, 2)});
  adder->finish();
  const Fetched sums(*gpu, values);
  const int factor = ranks * (ranks + 1) / 2;
  for (Index i = 0; i < sums.size(); ++i) {
    if (sums.floats()[i] != static_cast<float>(i * factor))
      throw std::runtime_error(joined("sum ", i, " is ", sums.floats()[i], " for ", i * factor));
  }
}

}  // namespace tamis::bench

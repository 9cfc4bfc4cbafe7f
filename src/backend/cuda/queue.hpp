// One stream of work on the GPU, its memory, and the traffic to and from it.
//
// What differs between batches of one shape (token ids, offsets, dropout keys, the learning rate) is kept out
// of the recording. It travels as tables, in one copy from pinned memory ahead of the work that reads them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "backend/cuda/recording.hpp"
#include "tensor/arena.hpp"

namespace tamis::cuda {

class Queue final : public DeviceMemory {
 public:
  explicit Queue(bool graphs);
  ~Queue() override;

  std::byte* take(std::size_t bytes) override { return gpu_bytes(bytes).release(); }
  void give_back(std::byte* address) noexcept override;
  Index available() override { return static_cast<Index>(free_gpu_bytes()); }

  // To be called before each operation. It may submit what came before, and so ends the life of staged
  // tables.
  void start_operation();

  // Where the GPU will find a copy of `table`.
  template <class T>
  const T* stage(std::span<const T> table) {
    return reinterpret_cast<const T*>(stage_bytes(std::as_bytes(table)));
  }

  template <class Kernel>
  void launch(Grid grid, const Kernel& kernel) {
    recording_.launch(grid, kernel);
  }
  void multiply(const Matmul& matmul) { recording_.multiply(matmul); }

  // As in Backend.
  void upload(const void* source, const Matrix& target);
  void download(const Matrix& source, void* target);
  void start_download(const Matrix& source);
  std::byte* await_download();
  void submit();
  void finish();

 private:
  struct Parcel {
    PinnedBytes bytes;
    Event delivered = make_event();
  };

  struct Table {
    std::size_t offset;
    std::size_t bytes;
  };

  const std::byte* stage_bytes(std::span<const std::byte> table);

  Stream stream_ = make_stream();
  Recording recording_;

  // The host fills one while the others wait their turn. The stream's order lets all land in one place.
  std::array<Parcel, 4> outgoing_;
  std::size_t turn_ = 0;
  GpuBytes landing_;
  std::vector<Table> tables_;
  std::size_t staged_ = 0;

  Parcel incoming_;
  Index incoming_room_ = 0;
};

}  // namespace tamis::cuda

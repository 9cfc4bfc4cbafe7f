// Memory for matrices. What is given back is used again, so a steady workload stops asking the system for
// any.
#pragma once

#include <cstddef>
#include <vector>

#include "tensor/matrix.hpp"

namespace tamis {

class Arena;

// A device's own memory. The host may work out addresses in it, and never reads or writes there.
class DeviceMemory {
 public:
  static constexpr Index kAlignment = 256;

  virtual ~DeviceMemory() = default;

  // Throws Error if there is no room.
  virtual std::byte* take(std::size_t bytes) = 0;
  // Waits for the work that may still use it.
  virtual void give_back(std::byte* address) noexcept = 0;
  virtual Index available() = 0;
};

// A matrix whose memory returns to its arena when the last copy goes.
class Buffer : public Matrix {
 public:
  Buffer() = default;
  Buffer(const Buffer& other);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer other) noexcept;
  ~Buffer();

 private:
  friend class Arena;
  Buffer(const Matrix& matrix, Arena* arena) : Matrix(matrix), arena_(arena) {}

  Arena* arena_ = nullptr;
};

// For one thread. It must outlive its buffers.
class Arena {
 public:
  // With no `device`, in the host's memory.
  explicit Arena(DeviceMemory* device = nullptr) : device_(device) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Aligned to a cache line, with undefined contents.
  Buffer allocate(DType dtype, Index rows, Index cols);
  // In the host's memory only.
  Buffer zeros(Index rows, Index cols);

  // Taken from the system so far.
  std::size_t reserved_bytes() const;

 private:
  friend class Buffer;

  struct Block {
    std::byte* begin;
    std::byte* end;
    int owners;
  };
  struct Chunk {
    std::byte* begin;
    std::byte* end;
  };

  std::byte* place(std::size_t bytes);
  std::byte* take_chunk(Index bytes);
  std::vector<Block>::iterator first_block_from(const std::byte* address);
  void release(const std::byte* address);

  DeviceMemory* device_;
  std::vector<Chunk> chunks_;
  std::vector<Block> blocks_;  // those in use, by address
};

}  // namespace tamis

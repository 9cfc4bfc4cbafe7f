// Bytes that may outgrow memory. A few megabytes stay on the heap; more move to a nameless temporary file,
// which is mapped, and whose pages are given back as reading or writing moves on.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <vector>

#include <algorithm>
#include <cstring>
#include "base/files.hpp"

namespace tamis {

class Store {
 public:
  // The most that stays on the heap, and about the most of a file that is resident.
  static constexpr std::size_t kResidentBytes = std::size_t{4} << 20U;

  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  std::size_t size() const { return size_; }

  // Takes the disk space at once, so that no later write can fail. Refuses if there is not enough.
  void reserve(std::size_t bytes);

  // New bytes are zeros.
  void grow(std::size_t more) {
    if (size_ + more > capacity_) reserve(std::max(size_ + more, file_ ? capacity_ / 4 * 5 : 2 * capacity_));
    size_ += more;
  }

  // Valid until the store grows. Threads may call it together. Only what is asked for here counts as
  // resident, so a long run of bytes is to be asked for in pieces.
  std::byte* at(std::size_t offset, std::size_t bytes) const {
    if (file_ && (offset / kBlockBytes != block_.load(std::memory_order_relaxed) || bytes > kBlockBytes))
      visit(offset, bytes);
    return data_ + offset;
  }

  // For bytes that may lie anywhere: a lone read costs a tenth of mapping its block and giving it back.
  void read(std::size_t offset, std::size_t bytes, void* target) const {
    if (!file_ || offset / kBlockBytes == block_.load(std::memory_order_relaxed)) {
      std::memcpy(target, at(offset, bytes), bytes);
    } else {
      read_elsewhere(offset, bytes, target);
    }
  }

 private:
  // What the kernel maps for one fault.
  static constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;

  void visit(std::size_t offset, std::size_t bytes) const;
  void read_elsewhere(std::size_t offset, std::size_t bytes, void* target) const;

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::vector<std::byte> heap_;
  Descriptor file_;

  mutable std::atomic<std::size_t> block_ = 0;       // the last that was visited
  mutable std::atomic<std::size_t> read_block_ = 0;  // the last that was read without a visit
  mutable std::atomic<int> reads_ = 0;               // in a row, of that one
  mutable std::mutex visiting_;
  // Since the pages were last given back: how much was visited, and between which offsets.
  mutable std::size_t visited_ = 0;
  mutable std::size_t lowest_ = 0;
  mutable std::size_t highest_ = 0;
};

}  // namespace tamis

#include "tensor/arena.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/joined.hpp"
#include "tamis/error.hpp"

namespace tamis {
namespace {

constexpr Index kCacheLine = 64;
constexpr Index kHugePage = Index{2} << 20U;
constexpr Index kLargestSharedChunk = Index{256} << 20U;

}  // namespace

Buffer::Buffer(const Buffer& other) : Matrix(other), arena_(other.arena_) {
  if (arena_ != nullptr) ++arena_->first_block_from(data)->owners;
}

Buffer::Buffer(Buffer&& other) noexcept
    : Matrix(std::exchange(static_cast<Matrix&>(other), {})), arena_(std::exchange(other.arena_, nullptr)) {}

Buffer& Buffer::operator=(Buffer other) noexcept {
  std::swap<Matrix>(*this, other);
  std::swap(arena_, other.arena_);
  return *this;
}

Buffer::~Buffer() {
  if (arena_ != nullptr) arena_->release(data);
}

Arena::~Arena() {
  for (const Chunk& chunk : chunks_) {
    if (device_ != nullptr) {
      device_->give_back(chunk.begin);
      continue;
    }
    ASAN_UNPOISON_MEMORY_REGION(chunk.begin, chunk.end - chunk.begin);
    munmap(chunk.begin, chunk.end - chunk.begin);
  }
}

Buffer Arena::allocate(DType dtype, Index rows, Index cols) {
  const Index bytes = rows * cols * static_cast<Index>(size_of(dtype));
  if (device_ != nullptr) {
    const Index room = round_up(std::max<Index>(bytes, 1), DeviceMemory::kAlignment);
    return {Matrix::over(place(room), dtype, rows, cols), this};
  }
  // The spare line is where AddressSanitizer sees an overrun.
  std::byte* data = place(round_up(bytes, kCacheLine) + kCacheLine);
  ASAN_UNPOISON_MEMORY_REGION(data, bytes);
  return {Matrix::over(data, dtype, rows, cols), this};
}

Buffer Arena::zeros(Index rows, Index cols) {
  Buffer buffer = allocate(DType::f32, rows, cols);
  std::memset(buffer.data, 0, buffer.size() * sizeof(float));
  return buffer;
}

std::size_t Arena::reserved_bytes() const {
  std::size_t total = 0;
  for (const Chunk& chunk : chunks_) total += chunk.end - chunk.begin;
  return total;
}

// First fit, which favours memory that was used a moment ago and is still in the cache.
std::byte* Arena::place(std::size_t bytes) {
  for (const Chunk& chunk : chunks_) {
    std::byte* gap = chunk.begin;
    for (auto next = first_block_from(gap);; gap = (next++)->end) {
      const bool last = next == blocks_.end() || next->begin >= chunk.end;
      if (static_cast<std::size_t>((last ? chunk.end : next->begin) - gap) >= bytes) {
        blocks_.insert(next, {gap, gap + bytes, 1});
        return gap;
      }
      if (last) break;
    }
  }
  const Index growth = std::min(static_cast<Index>(reserved_bytes()), kLargestSharedChunk);
  const Index size = round_up(std::max(static_cast<Index>(bytes), growth), kHugePage);
  std::byte* begin = take_chunk(size);
  chunks_.push_back({begin, begin + size});
  return place(bytes);
}

std::byte* Arena::take_chunk(Index bytes) {
  if (device_ != nullptr) return device_->take(bytes);
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw Error(joined("out of memory: no room for ", bytes >> 20U, " MB more"));
  // Page faults are dear, above all in virtual machines, and matrices are large.
  madvise(mapped, bytes, MADV_HUGEPAGE);
  ASAN_POISON_MEMORY_REGION(mapped, bytes);
  return static_cast<std::byte*>(mapped);
}

std::vector<Arena::Block>::iterator Arena::first_block_from(const std::byte* address) {
  return std::partition_point(blocks_.begin(), blocks_.end(),
                              [&](const Block& block) { return block.begin < address; });
}

void Arena::release(const std::byte* address) {
  const auto block = first_block_from(address);
  if (--block->owners > 0) return;
  if (device_ == nullptr) ASAN_POISON_MEMORY_REGION(block->begin, block->end - block->begin);
  blocks_.erase(block);
}

}  // namespace tamis

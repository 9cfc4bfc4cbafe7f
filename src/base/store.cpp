#include "base/store.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <new>

#include "base/errors.hpp"

namespace tamis {
namespace {

// The page cache holds a file in runs of up to this size, and a fault may map a whole one.
constexpr std::size_t kLargestFolio = std::size_t{2} << 20U;

[[noreturn]] void fail_to_store(std::size_t bytes) {
  const std::string why = system_message();
  std::error_code ignored;
  const fs::path folder = fs::temp_directory_path(ignored);
  fail("cannot keep {} MB of rows in {}: {}; set TMPDIR to a folder with room", bytes / 1'000'000 + 1,
       folder.empty() ? "the temporary folder" : folder.string(), why);
}

}  // namespace

Store::~Store() {
  if (file_) munmap(data_, capacity_);
}

void Store::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return;
  if (bytes <= kResidentBytes) {
    heap_.resize(capacity_ = bytes);
    data_ = heap_.data();
    return;
  }
  Descriptor first = file_ ? Descriptor() : nameless_file();
  const int file = file_ ? file_.get() : first.get();
  if (file < 0 || (errno = posix_fallocate(file, 0, static_cast<off_t>(bytes))) != 0) fail_to_store(bytes);
  void* mapped = file_ ? mremap(data_, capacity_, bytes, MREMAP_MAYMOVE)
                       : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  madvise(mapped, bytes, MADV_NOHUGEPAGE);
  data_ = static_cast<std::byte*>(mapped);
  capacity_ = bytes;
  if (file_) return;
  std::copy_n(heap_.data(), size_, data_);
  heap_ = std::vector<std::byte>();
  file_ = std::move(first);
  highest_ = size_;
}

void Store::read_elsewhere(std::size_t offset, std::size_t bytes, void* target) const {
  constexpr int kReadsWorthAVisit = 8;
  if (read_block_.exchange(offset / kBlockBytes) != offset / kBlockBytes) reads_ = 0;
  if (++reads_ < kReadsWorthAVisit &&
      pread(file_.get(), target, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes))
    return;
  std::memcpy(target, at(offset, bytes), bytes);
}

void Store::visit(std::size_t offset, std::size_t bytes) const {
  const std::lock_guard lock(visiting_);
  block_.store(offset / kBlockBytes, std::memory_order_relaxed);
  if (visited_ >= kResidentBytes) {
    // The mapping is shared, so what was written stays in the file.
    const std::size_t begin = lowest_ / kLargestFolio * kLargestFolio;
    madvise(data_ + begin, std::min(capacity_, highest_ + kLargestFolio) - begin, MADV_DONTNEED);
    visited_ = 0;
    lowest_ = highest_ = offset;
  }
  visited_ += std::max(bytes, kBlockBytes);
  lowest_ = std::min(lowest_, offset);
  highest_ = std::max(highest_, offset + bytes);
}

}  // namespace tamis

#include "formats/stored_file.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <memory>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/thread_pool.hpp"

namespace tamis::formats {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{2} << 20U;  // a huge page, and one task
constexpr std::size_t kStepBytes = std::size_t{1} << 17U;   // summed while it is in the cache
constexpr int kMostReaders = 8;                             // more only wait for memory
constexpr int kPiecesAReader = 4;

// The kernel copies five times as slowly on Zen 3 if source and target are out of line.
struct alignas(4096) Scratch {
  std::array<std::byte, kStepBytes> bytes;
};

bool lies_within(Bytes part, Bytes whole) {
  return std::less_equal()(whole.data(), part.data()) &&
         std::less_equal()(part.data() + part.size(), whole.data() + whole.size());
}

}  // namespace

StoredFile::StoredFile(const fs::path& path)
    : name_(path.string()), file_(open_to_read(path)), stamp_(file_.get(), name_) {
  struct stat status {};
  if (fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode)) refuse("{}: not a file", name_);
  if (status.st_size == 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (start == MAP_FAILED) fail("{}: cannot map it: {}", name_, system_message());
  bytes_ = {static_cast<const std::byte*>(start), size};
  held_.resize((size + kPieceBytes - 1) / kPieceBytes);
}

StoredFile::~StoredFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

bool StoredFile::contains(Bytes range) const { return !range.empty() && lies_within(range, bytes_); }

bool StoredFile::is_held(Bytes range) const {
  if (range.empty()) return true;
  const auto first = static_cast<std::size_t>(range.data() - bytes_.data());
  for (std::size_t number = first / kPieceBytes; number * kPieceBytes < first + range.size(); ++number) {
    if (!held_[number]) return false;
  }
  return true;
}

void StoredFile::read(Bytes range, std::byte* target) const {
  if (is_held(range)) {
    std::ranges::copy(range, target);
    return;
  }
  while (!range.empty()) {
    const ssize_t count = pread(file_.get(), target, range.size(), range.data() - bytes_.data());
    if (count == 0) fail_changed(name_);
    if (count < 0 && errno != EINTR) fail("{}: cannot read it: {}", name_, system_message());
    if (count < 0) continue;
    range = range.subspan(static_cast<std::size_t>(count));
    target += count;
  }
  stamp_.require_unchanged();
}

std::string StoredFile::opening(std::size_t count) const {
  std::string text(std::min(count, bytes_.size()), '\0');
  read(bytes_.first(text.size()), reinterpret_cast<std::byte*>(text.data()));
  return text;
}

void StoredFile::hold(std::span<const Bytes> except) { scan(reserve(except), bytes_.size()); }

Crc StoredFile::sum_from(std::size_t offset, bool and_hold, std::span<const Bytes> except) {
  return scan(and_hold ? reserve(except) : std::vector<bool>(held_.size()), offset);
}

Bytes StoredFile::piece(std::size_t number) const {
  const Bytes rest = bytes_.subspan(number * kPieceBytes);
  return rest.first(std::min(kPieceBytes, rest.size()));
}

// Puts empty memory in the place of the pieces that are to be held, and says which they are.
std::vector<bool> StoredFile::reserve(std::span<const Bytes> except) {
  std::vector<bool> chosen(held_.size());
  for (std::size_t number = 0; number < chosen.size(); ++number) {
    const Bytes range = piece(number);
    if (held_[number] || std::ranges::any_of(except, std::bind_front(lies_within, range))) continue;
    void* start = const_cast<std::byte*>(range.data());
    if (mmap(start, range.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
      fail("out of memory: no room for {}", name_);
    madvise(start, range.size(), MADV_HUGEPAGE);
    chosen[number] = true;
  }
  return chosen;
}

Crc StoredFile::scan(const std::vector<bool>& to_hold, std::size_t summed_from) {
  const auto pieces = static_cast<int>(held_.size());
  ThreadPool pool(std::clamp(pieces / kPiecesAReader, 1, std::min(usable_cores(), kMostReaders)));
  const auto scratch = std::make_unique_for_overwrite<Scratch[]>(pool.size());
  std::vector<Crc> sums(held_.size());
  pool.run(pieces, [&](std::int64_t number, int worker) {
    if (!to_hold[number] && summed_from == bytes_.size()) return;
    for (Bytes rest = piece(number); !rest.empty();) {
      const Bytes step = rest.first(std::min(kStepBytes, rest.size()));
      std::byte* place = to_hold[number] ? const_cast<std::byte*>(step.data()) : scratch[worker].bytes.data();
      read(step, place);
      const auto offset = static_cast<std::size_t>(step.data() - bytes_.data());
      const std::size_t skipped = std::clamp(summed_from, offset, offset + step.size()) - offset;
      sums[number].add(Bytes(place, step.size()).subspan(skipped));
      rest = rest.subspan(step.size());
    }
  });
  Crc total;
  for (std::size_t number = 0; number < sums.size(); ++number) {
    total.append(sums[number]);
    if (to_hold[number]) held_[number] = true;
  }
  return total;
}

}  // namespace tamis::formats

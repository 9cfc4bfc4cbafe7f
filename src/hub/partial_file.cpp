#include "hub/partial_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>
#include <vector>

#include "base/errors.hpp"
#include "hub/cache.hpp"

namespace tamis::hub {
namespace {

constexpr const char* kPartSuffix = ".incomplete";
constexpr const char* kOwnMark = ".tamis-";
// No download that is still alive is silent for so long.
constexpr std::chrono::minutes kAbandonedAfter{15};

// That of a download that stopped, and those of ours that were killed or still run.
std::vector<fs::path> parts_of(const fs::path& blob) {
  const std::string etag = blob.filename();
  std::vector<fs::path> parts;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(blob.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (name == etag + kPartSuffix || name.starts_with(etag + kOwnMark)) parts.push_back(entry.path());
  }
  return parts;
}

// Any part may vanish meanwhile, and a bad copy only fails the checksum.
void copy_longest(const std::vector<fs::path>& parts, const fs::path& to) {
  std::error_code error;
  fs::path longest;
  std::uintmax_t most = 0;
  for (const fs::path& part : parts) {
    const std::uintmax_t size = fs::file_size(part, error);
    if (error || size <= most) continue;
    longest = part;
    most = size;
  }
  if (most > 0 && !fs::copy_file(longest, to, error)) return;
  for (const fs::path& part : parts) {
    if (fs::last_write_time(part, error) < fs::file_time_type::clock::now() - kAbandonedAfter)
      fs::remove(part, error);
  }
}

}  // namespace

PartialFile::PartialFile(fs::path blob) : blob_(std::move(blob)) {
  std::random_device entropy;  // two machines may have the same process id
  path_ = fmt::format("{}{}{:08x}{:08x}{}", blob_.string(), kOwnMark, entropy(), entropy(), kPartSuffix);
  make_cache_folder(blob_.parent_path());
  copy_longest(parts_of(blob_), path_);
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  check(static_cast<bool>(file_));
  size_ = lseek(file_.get(), 0, SEEK_END);
  check(size_ >= 0);
}

PartialFile::~PartialFile() {
  std::error_code ignored;
  if (size_ > 0 && !fs::exists(blob_, ignored)) fs::rename(path_, blob_.string() + kPartSuffix, ignored);
  fs::remove(path_, ignored);
}

void PartialFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    check(count >= 0);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    size_ += count;
  }
}

void PartialFile::clear() {
  check(ftruncate(file_.get(), 0) == 0);
  size_ = 0;
}

void PartialFile::publish() {
  check(fsync(file_.get()) == 0 && rename(path_.c_str(), blob_.c_str()) == 0);
  std::error_code ignored;
  for (const fs::path& part : parts_of(blob_)) fs::remove(part, ignored);
}

void PartialFile::check(bool succeeded) const {
  if (!succeeded) cannot_write_cache(path_, system_message());
}

}  // namespace tamis::hub

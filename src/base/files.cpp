#include "base/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>
#include <utility>

#include <cstdlib>
#include "base/errors.hpp"
#include "base/random.hpp"

namespace tamis {

Descriptor open_to_read(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) refuse("{}: cannot read it: {}", path.string(), system_message());
  return file;
}

Descriptor::Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(value_, other.value_);
  return *this;
}

Descriptor::~Descriptor() {
  if (value_ >= 0) close(value_);
}

std::string read_file(const fs::path& path) {
  const Descriptor file = open_to_read(path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  // With room to spare, for a parser that pads its input.
  if (struct stat status{}; fstat(file.get(), &status) == 0 && status.st_size > std::ssize(block))
    bytes.reserve(status.st_size + block.size());
  while (true) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0 && errno != EINTR) refuse("{}: cannot read it: {}", path.string(), system_message());
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
  }
}

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file = open_to_read(path);
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) refuse("{}: not a file", path.string());
  if (status.st_size == 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) fail("{}: cannot map it: {}", path.string(), system_message());
  bytes_ = {static_cast<const std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release_pages() const {
  if (!bytes_.empty()) madvise(const_cast<std::byte*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)), temporary_(temporary_beside(path_)), claim_(try_claim(temporary_)) {
  remove_abandoned(path_);
  file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) fail("{}: cannot write it: {}", path_.string(), system_message());
}

AtomicFile::~AtomicFile() {
  if (file_) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("{}: cannot write it: {}", path_.string(), system_message());
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void AtomicFile::overwrite(std::size_t offset, std::string_view text) {
  if (pwrite(file_.get(), text.data(), text.size(), static_cast<off_t>(offset)) != std::ssize(text))
    fail("{}: cannot write it: {}", path_.string(), system_message());
}

void AtomicFile::commit() {
  if (fsync(file_.get()) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail("{}: cannot write it: {}", path_.string(), system_message());
  }
  file_ = Descriptor();
  sync_folder(fs::absolute(path_).parent_path());
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

Descriptor nameless_file() {
  std::error_code missing;
  std::string name = fs::temp_directory_path(missing) / "tamis-XXXXXX";
  errno = missing.value();
  Descriptor file(missing ? -1 : mkostemp(name.data(), O_CLOEXEC));
  if (file) unlink(name.c_str());
  return file;
}

fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() /
         fmt::format(".{}.tamis-{:08x}", path.filename().string(), std::random_device()());
}

void remove_abandoned(const fs::path& path) {
  const fs::path sample = temporary_beside(fs::absolute(path));
  const std::string name = sample.filename().string();
  const std::string prefix = name.substr(0, name.rfind('-') + 1);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(sample.parent_path(), ignored)) {
    const std::string other = entry.path().filename().string();
    if (other.size() == name.size() && other.starts_with(prefix) && try_claim(entry.path()))
      fs::remove_all(entry.path(), ignored);
  }
}

// One byte of the parent folder stands for the name. A folder takes only shared locks, so each holder locks
// and then looks for another.
std::optional<Descriptor> try_claim(const fs::path& path) {
  Descriptor parent(open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct flock range {};
  range.l_type = F_RDLCK;
  range.l_start = static_cast<off_t>(RandomKey().fork(path.filename().native()).bits() >> 2U);
  range.l_len = 1;
  if (fcntl(parent.get(), F_OFD_SETLK, &range) != 0) return parent;
  range.l_type = F_WRLCK;
  if (fcntl(parent.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK) return std::nullopt;
  return parent;
}

bool same_file_system(const fs::path& one, const fs::path& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 && first.st_dev == second.st_dev;
}

void sync_folder(const fs::path& folder) {
  // Some file systems cannot sync a folder; the rename has happened all the same.
  const Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened) fsync(opened.get());
}

}  // namespace tamis

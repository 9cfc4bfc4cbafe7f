// The lock on a blob, its partial file, and the attempts to complete it.
#include "hub/remote.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/notes.hpp"
#include "hub/digest.hpp"

namespace tamis::hub {
namespace {

constexpr std::int64_t kBytesBetweenEvents = 256 << 10;

Descriptor open_in_cache(const fs::path& path, int flags) {
  make_cache_folder(path.parent_path());
  Descriptor file(open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0666));
  if (!file) cannot_write_cache(path, system_message());
  return file;
}

bool is_unlinked(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && status.st_nlink == 0;
}

Descriptor lock_blob(const fs::path& path, const std::string& file, const Remote& remote) {
  for (bool told = false;;) {
    Descriptor lock = open_in_cache(path, O_RDWR);
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      if (!is_unlinked(lock)) return lock;  // Python's filelock may delete the file as it lets go
    } else if (errno != EWOULDBLOCK) {
      return lock;  // a file system without locks; the content check still holds
    }
    if (!std::exchange(told, true))
      note(&remote.observer(), "waiting for another process that is downloading {} of {}", in_quotes(file),
           remote.repo());
    remote.wait_for(std::chrono::milliseconds(100));
  }
}

// The bytes received so far, which outlive the process.
class PartialFile {
 public:
  explicit PartialFile(fs::path path)
      : path_(std::move(path)), file_(open_in_cache(path_, O_WRONLY | O_APPEND)) {
    size_ = lseek(file_.get(), 0, SEEK_END);
    check(size_ >= 0);
  }

  const fs::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      check(count >= 0);
      bytes.remove_prefix(static_cast<std::size_t>(count));
      size_ += count;
    }
  }

  void clear() {
    check(ftruncate(file_.get(), 0) == 0);
    size_ = 0;
  }

  void publish(const fs::path& blob) {
    check(fsync(file_.get()) == 0 && rename(path_.c_str(), blob.c_str()) == 0);
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) cannot_write_cache(path_, system_message());
  }

  fs::path path_;
  Descriptor file_;
  std::int64_t size_ = 0;
};

class Transfer {
 public:
  Transfer(Remote& remote, const RemoteFile& file, const fs::path& blob)
      : remote_(remote), file_(file), blob_(blob), partial_(blob.string() + ".incomplete") {}

  void run() {
    report(/*finished=*/false);
    // The fault may lie in the part that an earlier run left, so one mismatch earns a fresh start.
    for (int pass = 0; pass < 2; ++pass) {
      receive_rest();
      if (matches_etag(partial_.path(), file_.etag)) {
        partial_.publish(blob_);
        report(/*finished=*/true);
        return;
      }
      partial_.clear();
    }
    reject("does not match its checksum");
  }

 private:
  void receive_rest() {
    std::int64_t furthest = partial_.size();
    for (int failures = 0; !file_.size || partial_.size() < *file_.size;) {
      const std::int64_t offset = partial_.size();
      const HttpReply reply = attempt();
      if (reply.failure.empty() && (reply.status == 200 || reply.status == 206)) return;
      if (reply.status == 416 && offset > 0) return;  // nothing lies beyond what is here
      // A connection that keeps breaking is given up only when it stops bringing new bytes.
      failures = partial_.size() > furthest ? 1 : failures + 1;
      furthest = std::max(furthest, partial_.size());
      remote_.back_off(reply, file_.name, failures);
    }
  }

  HttpReply attempt() {
    bool first = true;
    return remote_.receive(file_, partial_.size(), [&](const HttpReply& reply, std::string_view bytes) {
      if (std::exchange(first, false) && reply.status == 200) partial_.clear();  // the range was ignored
      const std::int64_t before = partial_.size();
      if (file_.size && before + std::ssize(bytes) > *file_.size) reject("is longer than the server said");
      partial_.append(bytes);
      if (partial_.size() / kBytesBetweenEvents != before / kBytesBetweenEvents) report(/*finished=*/false);
    });
  }

  void report(bool finished) const {
    remote_.observer().on_download({.repo = remote_.repo(),
                                    .file = file_.name,
                                    .bytes = partial_.size(),
                                    .total = file_.size.value_or(0),
                                    .finished = finished});
  }

  [[noreturn]] void reject(std::string_view fault) const {
    unlink(partial_.path().c_str());
    throw Unreachable(
        fmt::format("{}: the download of {} {}, and was discarded; check any proxy and try again",
                    remote_.repo(), in_quotes(file_.name), fault));
  }

  Remote& remote_;
  const RemoteFile& file_;
  const fs::path& blob_;
  PartialFile partial_;
};

}  // namespace

void download_blob(Remote& remote, const RemoteFile& file, const RepoCache& cache) {
  const fs::path blob = cache.blob(file.etag);
  std::error_code ignored;
  if (fs::exists(blob, ignored)) return;
  const Descriptor lock = lock_blob(cache.lock(file.etag), file.name, remote);
  if (!fs::exists(blob, ignored)) Transfer(remote, file, blob).run();
}

}  // namespace tamis::hub

// The lock on a blob, and the attempts to complete it.
#include "hub/remote.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "base/notes.hpp"
#include "hub/digest.hpp"
#include "hub/partial_file.hpp"

namespace tamis::hub {
namespace {

constexpr std::int64_t kBytesBetweenEvents = 256 << 10;

bool is_unlinked(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && status.st_nlink == 0;
}

Descriptor lock_blob(const fs::path& path, const std::string& file, const Remote& remote) {
  make_cache_folder(path.parent_path());
  for (bool told = false;;) {
    Descriptor lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!lock) cannot_write_cache(path, system_message());
    if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      if (!is_unlinked(lock)) return lock;  // Python's filelock may delete the file as it lets go
    } else if (errno != EWOULDBLOCK) {
      return lock;  // a file system without locks, which only save a second download
    }
    if (!std::exchange(told, true))
      note(&remote.observer(), "waiting for another process that is downloading {} of {}", in_quotes(file),
           remote.repo());
    remote.wait_for(std::chrono::milliseconds(100));
  }
}

class Transfer {
 public:
  Transfer(Remote& remote, const RemoteFile& file, const fs::path& blob)
      : remote_(remote), file_(file), partial_(blob) {}

  void run() {
    report(/*finished=*/false);
    // The fault may lie in the part that an earlier run left, so one mismatch earns a fresh start.
    for (int pass = 0; pass < 2; ++pass) {
      receive_rest();
      if (matches_etag(partial_.path(), file_.etag)) {
        partial_.publish();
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

  [[noreturn]] void reject(std::string_view fault) {
    partial_.clear();
    throw Unreachable(
        fmt::format("{}: the download of {} {}, and was discarded; check any proxy and try again",
                    remote_.repo(), in_quotes(file_.name), fault));
  }

  Remote& remote_;
  const RemoteFile& file_;
  PartialFile partial_;
};

}  // namespace

void download_blob(Remote& remote, const RemoteFile& file, const RepoCache& cache) {
  const fs::path blob = cache.blob(file.etag);
  const auto is_whole = [&] {
    std::error_code ignored;
    return fs::exists(blob, ignored) && matches_etag(blob, file.etag);
  };
  if (is_whole()) return;
  const Descriptor lock = lock_blob(cache.lock(file.etag), file.name, remote);
  if (is_whole()) return;
  try {
    Transfer(remote, file, blob).run();
  } catch (const Error&) {
    // A download that the lock did not keep out may have finished first, and removed our part.
    if (!is_whole()) throw;
  }
}

}  // namespace tamis::hub

// Checked writes to standard output or to a file that is renamed into place.
#include "output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cctype>
#include <cerrno>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include "signals.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

using FileStatus = std::optional<struct stat>;

bool names_a_stream(const std::filesystem::path& path) { return path.empty() || path == "-"; }

FileStatus status_of(const std::filesystem::path& path, int stream) {
  struct stat status {};
  if ((names_a_stream(path) ? fstat(stream, &status) : stat(path.c_str(), &status)) != 0) return std::nullopt;
  return status;
}

bool same_inode(const FileStatus& a, const FileStatus& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// A run holds a lock on its unfinished file, so one that can be locked is of a run that was killed.
void remove_abandoned_in(const std::filesystem::path& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder / ".", error), end; !error && entry != end;
       entry.increment(error)) {
    if (fnmatch(".tamis-????????.part", entry->path().filename().c_str(), 0) != 0) continue;
    const int file = open(entry->path().c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) continue;
    if (flock(file, LOCK_EX | LOCK_NB) == 0) unlink(entry->path().c_str());
    close(file);
  }
}

// Whether `output` would be read with the shards in the folder, or of the pattern, `input`.
bool is_among_shards(const std::filesystem::path& input, const std::filesystem::path& output) {
  std::error_code ignored;
  if (names_a_stream(input) || lower_extension(output) != ".parquet" || is_regular_file(input, ignored))
    return false;
  const auto whole = [&](const std::filesystem::path& path) {
    return weakly_canonical(absolute(path, ignored), ignored);
  };
  std::filesystem::path pattern = whole(input);
  if (!pattern.has_filename()) pattern = pattern.parent_path();
  return fnmatch(pattern.c_str(), whole(output).c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

}  // namespace

std::string lower_extension(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

Output::Output(const std::filesystem::path& path) {
  if (names_a_stream(path)) return;
  const FileStatus existing = status_of(path, STDOUT_FILENO);
  // /dev/stdout may lead to a file that the shell is appending to, which a rename would replace.
  if (same_inode(existing, status_of("-", STDOUT_FILENO))) return;

  name_ = path.string();
  if (!path.has_filename() || (existing && S_ISDIR(existing->st_mode))) {
    throw InputError(name_ + " is a folder; give --out a file's name");
  }
  if (existing && access(path.c_str(), W_OK) != 0) throw InputError(cannot_write());
  if (existing && !S_ISREG(existing->st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    target_ = existing ? std::filesystem::canonical(path) : path;  // a link keeps pointing at the file
    claim_.emplace(path);
    remove_abandoned_in(target_.parent_path());
    open_temporary();
    if (existing && descriptor_ >= 0) fchmod(descriptor_, existing->st_mode & 0777U);
  }
  if (descriptor_ < 0) throw InputError(cannot_write());
  owned_ = true;
  if (lower_extension(path) != ".gz") return;
  gzip_ = gzdopen(fcntl(descriptor_, F_DUPFD_CLOEXEC, 0), "wb");
  if (gzip_ == nullptr) throw Error(cannot_write());
}

void Output::open_temporary() {
  while (true) {
    temporary_ = target_.parent_path() / fmt::format(".tamis-{:08x}.part", std::random_device()());
    remove_on_signal(temporary_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    // Where there are no locks, no run removes it either.
    if (descriptor_ < 0 || flock(descriptor_, LOCK_EX) != 0 || access(temporary_.c_str(), F_OK) == 0) return;
    close(descriptor_);  // another run came between the two calls
  }
}

Output::~Output() {
  if (owned_) close(descriptor_);
  if (gzip_ != nullptr) gzclose(gzip_);
  if (temporary_.empty()) return;
  unlink(temporary_.c_str());
  remove_on_signal({});
}

bool Output::is_terminal() const { return isatty(descriptor_) == 1; }

void Output::write(std::string_view bytes) {
  if (gzip_ != nullptr) {
    if (gzfwrite(bytes.data(), 1, bytes.size(), gzip_) != bytes.size()) throw Error(cannot_write());
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {  // the parent made the pipe non-blocking
      pollfd writable{descriptor_, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      throw Error(cannot_write());
    }
  }
}

void Output::overwrite_start(std::string_view bytes) {
  if (pwrite(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) throw Error(cannot_write());
}

void Output::commit() {
  if (gzip_ != nullptr && gzclose(std::exchange(gzip_, nullptr)) != Z_OK) throw Error(cannot_write());
  if (temporary_.empty()) return;
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0)
    throw Error(cannot_write());
  temporary_.clear();
  remove_on_signal({});
}

std::string Output::cannot_write() const {
  return fmt::format("{}: cannot write it: {}", name_, std::generic_category().message(errno));
}

void print(std::string_view text) { Output().write(text); }

bool is_same_file(const std::filesystem::path& input, const std::filesystem::path& output) {
  const FileStatus read = status_of(input, STDIN_FILENO);
  return read && S_ISREG(read->st_mode) && same_inode(read, status_of(output, STDOUT_FILENO));
}

void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& output) {
  if (is_among_shards(input, output)) {
    throw InputError(fmt::format("{} would be among the shards of {}; write to another folder",
                                 output.string(), input.string()));
  }
  if (!is_same_file(input, output)) return;
  throw InputError(fmt::format("{} is both the input and the output; write to another file",
                               (output.empty() ? input : output).string()));
}

void require_page_or_nothing(const std::filesystem::path& page, std::string_view flag) {
  std::error_code ignored;
  const std::filesystem::path extension = weakly_canonical(page, ignored).extension();
  if (!is_regular_file(page, ignored) || is_empty(page, ignored) || extension == ".html" ||
      extension == ".htm")
    return;
  throw InputError(
      fmt::format("{} exists and is not a page; give {} a name that ends in .html", page.string(), flag));
}

}  // namespace tamis::cli

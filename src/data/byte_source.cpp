#include "data/byte_source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>

#include "base/errors.hpp"

namespace tamis::data {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 16U;

bool readable_within(const Descriptor& file, int milliseconds) {
  pollfd request{.fd = file.get(), .events = POLLIN, .revents = 0};
  return poll(&request, 1, milliseconds) > 0;
}

void end_inflate(z_stream* stream) {
  inflateEnd(stream);
  delete stream;
}

}  // namespace

ByteSource::ByteSource(const fs::path& file)
    : name_(name_of_input(file)),
      file_(file == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(file.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) refuse("{}: cannot read it: {}", name_, system_message());
  if (S_ISDIR(status.st_mode)) refuse("{}: this is a folder; name a file in it", name_);
  regular_ = S_ISREG(status.st_mode);
  stamp_ = FileStamp(file_.get(), name_, file == "-" ? fs::path() : file);

  // A first line is enough to tell gzip and the kinds that are not text, and a terminal gives no more.
  while (raw_.size() < 16 && raw_.find('\n') == std::string::npos && read_raw()) {
  }
  if (raw_.starts_with("\x1F\x8B")) {
    constexpr int kGzipWrapper = 16;
    gzip_ = {new z_stream{}, end_inflate};
    if (inflateInit2(gzip_.get(), MAX_WBITS + kGzipWrapper) != Z_OK) fail("{}: no memory for gzip", name_);
  }
}

bool ByteSource::read_raw() {
  if (ended_) return false;
  const std::size_t held = raw_.size();
  raw_.resize(held + kBlockBytes);
  ssize_t count = 0;
  while ((count = ::read(file_.get(), &raw_[held], kBlockBytes)) < 0) {
    if (errno != EINTR && errno != EAGAIN) refuse("{}: cannot read it: {}", name_, system_message());
    readable_within(file_, -1);
  }
  stamp_.require_unchanged();
  raw_.resize(held + static_cast<std::size_t>(count));
  ended_ = count == 0;
  return !ended_;
}

bool ByteSource::read(std::string& out) {
  if (gzip_) return inflate_block(out);
  if (raw_.empty() && !read_raw()) return false;
  out += raw_;
  raw_.clear();
  return true;
}

bool ByteSource::inflate_block(std::string& out) {
  if (raw_.empty() && !output_pending_ && !read_raw()) {
    if (inside_member_) refuse("{}: the gzip data ends early; download or compress the file again", name_);
    return false;
  }
  if (!inside_member_) {
    raw_.erase(0, raw_.find_first_not_of('\0'));  // padding may follow a member
    if (raw_.empty()) return true;
    inflateReset(gzip_.get());
  }
  const std::size_t held = out.size();
  out.resize(held + kBlockBytes);
  gzip_->next_in = reinterpret_cast<Bytef*>(raw_.data());
  gzip_->avail_in = static_cast<uInt>(raw_.size());
  gzip_->next_out = reinterpret_cast<Bytef*>(&out[held]);
  gzip_->avail_out = kBlockBytes;
  const int status = inflate(gzip_.get(), Z_NO_FLUSH);
  if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
    refuse("{}: the gzip data is damaged; download or compress the file again", name_);
  }
  out.resize(out.size() - gzip_->avail_out);
  raw_.erase(0, raw_.size() - gzip_->avail_in);
  inside_member_ = status != Z_STREAM_END;
  output_pending_ = inside_member_ && gzip_->avail_out == 0;
  return true;
}

bool ByteSource::ready() const {
  return regular_ || ended_ || output_pending_ || !raw_.empty() || readable_within(file_, 0);
}

}  // namespace tamis::data

// A file of tensors, read so that another process which overwrites it causes an Error, and never a signal or
// a mixture of two files.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/file_stamp.hpp"
#include "formats/crc.hpp"

namespace tamis::formats {

using Bytes = std::span<const std::byte>;

class StoredFile {
 public:
  explicit StoredFile(const fs::path& path);
  StoredFile(const StoredFile&) = delete;
  StoredFile& operator=(const StoredFile&) = delete;
  ~StoredFile();

  // An address for each byte. Only those that are held may be looked at; read() gives any.
  Bytes bytes() const { return bytes_; }
  bool contains(Bytes range) const;
  bool is_held(Bytes range) const;

  // Throws Error if the range is not held, and the file has changed.
  void read(Bytes range, std::byte* target) const;
  // The first `count` bytes, or all if there are fewer.
  std::string opening(std::size_t count) const;

  // Both read on several cores, in pieces, so what is held may reach a little into `except`.

  // Brings the file into memory at its addresses, where it no longer depends on the disk.
  void hold(std::span<const Bytes> except = {});
  // The checksum of the bytes from `offset` on. With `and_hold`, it does what hold() does in the same pass.
  Crc sum_from(std::size_t offset, bool and_hold, std::span<const Bytes> except);

  const std::string& name() const { return name_; }
  int descriptor() const { return file_.get(); }
  const FileStamp& stamp() const { return stamp_; }

 private:
  Bytes piece(std::size_t number) const;
  std::vector<bool> reserve(std::span<const Bytes> except);
  Crc scan(const std::vector<bool>& to_hold, std::size_t summed_from);

  std::string name_;
  Descriptor file_;
  FileStamp stamp_;
  Bytes bytes_;
  std::vector<bool> held_;  // for each piece
};

}  // namespace tamis::formats

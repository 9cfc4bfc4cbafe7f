// The bytes of a blob received so far, which outlive the process.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/files.hpp"

namespace tamis::hub {

// On a network file system a lock may not keep another machine out. So no two downloads write to one file:
// each begins with a copy of the longest part that any other has left.
class PartialFile {
 public:
  explicit PartialFile(fs::path blob);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();  // what was not published is kept for the next download

  const fs::path& path() const { return path_; }
  std::int64_t size() const { return size_; }

  void append(std::string_view bytes);
  void clear();

  // Makes it the blob, and removes every other part.
  void publish();

 private:
  void check(bool succeeded) const;

  fs::path blob_;
  fs::path path_;
  Descriptor file_;
  std::int64_t size_ = 0;
};

}  // namespace tamis::hub

// Tells whether an open file is still what was opened.
#pragma once

#include <sys/stat.h>

#include <string>

#include "base/files.hpp"

namespace tamis {

// Ask after reading, and before using what was read. A pipe or a terminal always counts as unchanged.
class FileStamp {
 public:
  FileStamp() = default;
  // `descriptor` must stay open. With a `path`, another file taking that name is a change too; without one,
  // only a write is, since the descriptor goes on reading the old file. `name` is for the message.
  FileStamp(int descriptor, std::string name, const fs::path& path = {});

  bool changed() const;
  // Throws Error: the input was not at fault when it was given.
  void require_unchanged() const;

 private:
  int descriptor_ = -1;
  std::string name_;
  fs::path path_;
  struct stat opened_ {};
};

// Whether they are of one file, with no write between them.
bool same_contents(const struct stat& one, const struct stat& other);

[[noreturn]] void fail_changed(const std::string& name);

}  // namespace tamis

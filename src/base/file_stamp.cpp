#include "base/file_stamp.hpp"

#include <utility>

#include "base/errors.hpp"

namespace tamis {

FileStamp::FileStamp(int descriptor, std::string name, const fs::path& path)
    : descriptor_(descriptor), name_(std::move(name)), path_(path.empty() ? path : fs::absolute(path)) {
  if (fstat(descriptor_, &opened_) != 0) refuse("{}: cannot read it: {}", name_, system_message());
}

bool FileStamp::changed() const {
  if (!S_ISREG(opened_.st_mode)) return false;
  struct stat now {};
  if (fstat(descriptor_, &now) != 0 || !same_contents(opened_, now)) return true;
  return !path_.empty() && stat(path_.c_str(), &now) == 0 && !same_contents(opened_, now);
}

void FileStamp::require_unchanged() const {
  if (changed()) fail_changed(name_);
}

// Not by ctime, which a new link, a rename and chmod move too.
bool same_contents(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino && one.st_size == other.st_size &&
         one.st_mtim.tv_sec == other.st_mtim.tv_sec && one.st_mtim.tv_nsec == other.st_mtim.tv_nsec;
}

void fail_changed(const std::string& name) {
  fail("{}: changed while it was in use; start again once it is whole", name);
}

}  // namespace tamis

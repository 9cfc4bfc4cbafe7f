#include "base/staged_folder.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "base/errors.hpp"

namespace tamis {

StagedFolder::StagedFolder(const fs::path& target) {
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(target), error);
  if (!target_.has_filename()) target_ = target_.parent_path();
  staging_ = temporary_beside(target_);
  if (!error) fs::create_directories(target_.parent_path(), error);
  if (!error) remove_abandoned(target_);
  staging_claim_ = try_claim(staging_);
  if (!error) fs::create_directory(staging_, error);
  if (error) refuse("{}: cannot write there: {}", target.string(), error.message());
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

void StagedFolder::commit() {
  const auto move = [](const fs::path& from, const fs::path& to) {
    return rename(from.c_str(), to.c_str()) == 0;
  };
  bool done = move(staging_, target_);
  if (!done && (errno == ENOTEMPTY || errno == EEXIST)) {
    done = renameat2(AT_FDCWD, staging_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0;
    if (!done && errno == EINVAL) {
      // NFS cannot exchange. Between these two renames the old folder is whole under a visible name.
      const fs::path aside = target_.string() + ".previous";
      done = move(target_, aside) && move(staging_, target_) && move(aside, staging_);
    }
  }
  if (!done) fail("{}: cannot put the folder in place: {}", target_.string(), system_message());
  sync_folder(target_.parent_path());
}

}  // namespace tamis

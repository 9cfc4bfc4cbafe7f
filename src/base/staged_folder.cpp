#include "base/staged_folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/errors.hpp"

namespace tamis {
namespace {

bool rename_folder(const fs::path& from, const fs::path& to) { return rename(from.c_str(), to.c_str()) == 0; }

bool has_staging(const fs::path& target) {
  const fs::path stem = temporary_beside(target).stem();
  std::error_code ignored;
  return std::any_of(fs::directory_iterator(target.parent_path(), ignored), {}, [&](const fs::path& entry) {
    return entry.stem() == stem && entry.extension().string().starts_with(".tamis-");
  });
}

// For a file system that cannot exchange, such as NFS. The old folder ends at `staging`, as by an exchange.
bool exchange_in_steps(const fs::path& staging, const fs::path& target) {
  const fs::path aside = folder_aside(target);
  if (!rename_folder(target, aside)) return false;
  if (rename_folder(staging, target)) {
    rename_folder(aside, staging);
    return true;
  }
  const int cause = errno;
  rename_folder(aside, target);
  errno = cause;
  return false;
}

}  // namespace

fs::path settled_path(const fs::path& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path), error);
  if (error) refuse("{}: cannot write there: {}", path.string(), error.message());
  return whole.has_filename() ? whole : whole.parent_path();
}

void make_folder_above(const fs::path& path) {
  std::error_code error;
  fs::create_directories(settled_path(path).parent_path(), error);
  if (error) refuse("{}: cannot write there: {}", path.string(), error.message());
}

fs::path folder_aside(const fs::path& target) {
  return (target.has_filename() ? target : target.parent_path()).string() + ".tamis-previous";
}

void recover_folder(const fs::path& target) {
  const fs::path aside = folder_aside(target);
  std::error_code ignored;
  if (!fs::is_directory(aside, ignored) || rename_folder(aside, target)) return;
  // The new folder never arrived, so what has the name now is someone else's.
  if (has_staging(target) || !fs::exists(target, ignored)) {
    refuse("{}: a save was cut short, and what the folder held is in {}; move that back, or delete it",
           target.string(), aside.string());
  }
  // Under a temporary's name, a half-deleted folder is never taken for a whole one.
  rename_folder(aside, temporary_beside(target));
}

StagedFolder::StagedFolder(const fs::path& target)
    : target_(settled_path(target)), staging_(temporary_beside(target_)) {
  make_folder_above(target);
  remove_abandoned(target_);
  staging_claim_ = try_claim(staging_);
  std::error_code error;
  fs::create_directory(staging_, error);
  if (error) refuse("{}: cannot write there: {}", target.string(), error.message());
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

void StagedFolder::commit() {
  sync_folder(staging_);
  bool done = rename_folder(staging_, target_);
  if (!done && (errno == ENOTEMPTY || errno == EEXIST)) {
    done = renameat2(AT_FDCWD, staging_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0;
    if (!done && errno == EINVAL) done = exchange_in_steps(staging_, target_);
  }
  if (!done) fail("{}: cannot put the folder in place: {}", target_.string(), system_message());
  sync_folder(target_.parent_path());
}

}  // namespace tamis

// A repository at one commit, filled file by file.
#pragma once

#include <string>
#include <string_view>

#include "hub/cache.hpp"
#include "hub/remote.hpp"

namespace tamis::hub {

class Snapshot {
 public:
  // Only what the cache already holds.
  Snapshot(const RepoCache& cache, const std::string& revision);

  // The Hub's first answer fixes the commit, so a push during the download cannot mix two versions.
  // `attempts` is for each question about a file.
  Snapshot(const RepoCache& cache, const std::string& revision, Remote& remote, Observer& observer,
           int attempts);

  // Whether the file is in folder() afterwards.
  bool fetch(std::string_view name);

  // Whether the Hub has the file. Downloads nothing.
  bool offers(std::string_view name);

  const std::string& commit() const { return commit_; }  // empty until it is known
  fs::path folder() const { return cache_.snapshot(commit_); }

 private:
  RemoteFile look_up(const std::string& name);

  const RepoCache& cache_;
  std::string revision_;
  std::string commit_;
  Remote* remote_ = nullptr;
  Observer* observer_ = nullptr;
  int attempts_ = 0;
};

}  // namespace tamis::hub

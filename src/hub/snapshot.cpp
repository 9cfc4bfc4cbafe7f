// Decides for each file whether the cache answers or the Hub is asked.
#include "hub/snapshot.hpp"

#include "hub/download.hpp"
#include "hub/names.hpp"

namespace tamis::hub {

Snapshot::Snapshot(const RepoCache& cache, const std::string& revision)
    : cache_(cache), revision_(revision), commit_(cache.commit_of(revision).value_or("")) {}

Snapshot::Snapshot(const RepoCache& cache, const std::string& revision, Remote& remote, Observer& observer,
                   int attempts)
    : cache_(cache),
      revision_(revision),
      commit_(is_commit(revision) ? revision : ""),
      remote_(&remote),
      observer_(&observer),
      attempts_(attempts) {}

bool Snapshot::fetch(std::string_view name) {
  const std::string file(name);
  const auto is_cached = [&] { return !commit_.empty() && cache_.has(commit_, file); };
  if (is_cached()) return true;
  const RemoteFile found = look_up(file);
  if (is_cached()) return true;  // the answer may have been the first to name the commit
  if (!found.exists) return false;
  download_blob(*remote_, found, cache_, *observer_);
  cache_.add(commit_, file, found.etag);
  return true;
}

bool Snapshot::offers(std::string_view name) { return look_up(std::string(name)).exists; }

RemoteFile Snapshot::look_up(const std::string& name) {
  if (remote_ == nullptr || (!commit_.empty() && cache_.is_known_absent(commit_, name))) return {};
  RemoteFile found = remote_->describe(commit_.empty() ? revision_ : commit_, name, attempts_);
  // A 404 that names no commit may only mean that a mirror lacks the file today, so it is not recorded.
  if (found.commit.empty()) return found;
  commit_ = found.commit;
  if (!found.exists) cache_.mark_absent(commit_, name);
  return found;
}

}  // namespace tamis::hub

// One repository's part of the cache, laid out as huggingface_hub lays it out.
#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace tamis::hub {

// Every name given to it has passed its check in names.hpp.
class RepoCache {
 public:
  RepoCache(const fs::path& cache, const std::string& repo);

  fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  fs::path blob(const std::string& etag) const { return folder_ / "blobs" / etag; }
  fs::path lock(const std::string& etag) const { return locks_ / (etag + ".lock"); }

  // The commit that a branch or tag stood for when it was last fetched; a commit stands for itself.
  std::optional<std::string> commit_of(const std::string& revision) const;
  void set_commit(const std::string& revision, const std::string& commit) const;

  bool has(const std::string& commit, const std::string& file) const;
  void add(const std::string& commit, const std::string& file, const std::string& etag) const;

  bool is_known_absent(const std::string& commit, const std::string& file) const;
  void mark_absent(const std::string& commit, const std::string& file) const;

 private:
  fs::path folder_;
  fs::path locks_;
};

// Both throw an Error that says how to move the cache.
void make_cache_folder(const fs::path& folder);
[[noreturn]] void cannot_write_cache(const fs::path& path, const std::string& reason);

}  // namespace tamis::hub

// The cache's refs, snapshots and records of absent files.
#include "hub/cache.hpp"

#include <fstream>

#include "base/errors.hpp"
#include "hub/names.hpp"

namespace tamis::hub {
namespace {

std::string folder_name(std::string repo) {
  if (const std::size_t slash = repo.find('/'); slash != std::string::npos) repo.replace(slash, 1, "--");
  return "models--" + repo;
}

}  // namespace

void cannot_write_cache(const fs::path& path, const std::string& reason) {
  fail("{}: cannot write it: {}; set HF_HOME to a folder that is writable and has room", path.string(),
       reason);
}

void make_cache_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) cannot_write_cache(folder, error.message());
}

RepoCache::RepoCache(const fs::path& cache, const std::string& repo)
    : folder_(cache / folder_name(repo)), locks_(cache / ".locks" / folder_name(repo)) {}

std::optional<std::string> RepoCache::commit_of(const std::string& revision) const {
  if (is_commit(revision)) return revision;
  std::string commit;
  std::ifstream(folder_ / "refs" / revision) >> commit;
  return is_commit(commit) ? std::optional(commit) : std::nullopt;
}

void RepoCache::set_commit(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) == commit) return;  // a cache that is up to date may be read-only
  const fs::path ref = folder_ / "refs" / revision;
  make_cache_folder(ref.parent_path());
  write_file(ref, commit);  // huggingface_hub would take a newline for part of the commit
}

bool RepoCache::has(const std::string& commit, const std::string& file) const {
  std::error_code ignored;
  return fs::is_regular_file(snapshot(commit) / file, ignored);
}

void RepoCache::add(const std::string& commit, const std::string& file, const std::string& etag) const {
  const fs::path entry = snapshot(commit) / file;
  make_cache_folder(entry.parent_path());
  const fs::path staged = temporary_beside(entry);
  std::error_code error;
  fs::create_symlink(blob(etag).lexically_relative(entry.parent_path()), staged, error);
  if (error) fs::copy_file(blob(etag), staged, error);  // exFAT and some network shares have no links
  if (!error) fs::rename(staged, entry, error);
  if (error) {
    std::error_code ignored;
    fs::remove(staged, ignored);
    cannot_write_cache(entry, error.message());
  }
}

bool RepoCache::is_known_absent(const std::string& commit, const std::string& file) const {
  std::error_code ignored;
  return fs::exists(folder_ / ".no_exist" / commit / file, ignored);
}

// The record only saves a request, so failing to write it is no fault.
void RepoCache::mark_absent(const std::string& commit, const std::string& file) const {
  std::error_code ignored;
  const fs::path record = folder_ / ".no_exist" / commit / file;
  fs::create_directories(record.parent_path(), ignored);
  std::ofstream(record).close();
}

}  // namespace tamis::hub

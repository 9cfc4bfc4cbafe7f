// Which files a model needs, and the choice between a folder, the Hub and the cache.
#include "hub/resolve.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/notes.hpp"
#include "formats/checkpoint.hpp"
#include "formats/module_list.hpp"
#include "hub/names.hpp"
#include "hub/remote.hpp"

namespace tamis::hub {
namespace {

// A repository at one commit, filled file by file. With no `remote`, it has only what the cache holds. Else
// the Hub's first answer fixes the commit, so a push during the download cannot mix two versions.
class Snapshot {
 public:
  // `attempts` is for each question about a file.
  Snapshot(const RepoCache& cache, const std::string& revision, Remote* remote = nullptr, int attempts = 0)
      : cache_(cache), revision_(revision), remote_(remote), attempts_(attempts) {
    if (remote == nullptr || is_commit(revision)) commit_ = cache.commit_of(revision).value_or("");
  }

  // Whether the file is in folder() afterwards.
  bool fetch(std::string_view name) {
    const std::string file(name);
    const auto is_cached = [&] { return !commit_.empty() && cache_.has(commit_, file); };
    if (is_cached()) return true;
    const RemoteFile found = look_up(file);
    if (is_cached()) return true;  // the answer may have been the first to name the commit
    if (!found.exists) return false;
    download_blob(*remote_, found, cache_);
    cache_.add(commit_, file, found.etag);
    return true;
  }

  // Asks the Hub, and downloads nothing.
  RemoteFile look_up(const std::string& name) {
    if (remote_ == nullptr || (!commit_.empty() && cache_.is_known_absent(commit_, name))) return {};
    RemoteFile found = remote_->describe(commit_.empty() ? revision_ : commit_, name, attempts_);
    // A 404 that names no commit may only mean that a mirror lacks the file today, so it is not recorded.
    if (found.commit.empty()) return found;
    commit_ = found.commit;
    if (!found.exists) cache_.mark_absent(commit_, name);
    return found;
  }

  const std::string& commit() const { return commit_; }  // empty until it is known
  fs::path folder() const { return cache_.snapshot(commit_); }

 private:
  const RepoCache& cache_;
  std::string revision_;
  std::string commit_;
  Remote* remote_;
  int attempts_;
};

bool fetch_vocabulary(Snapshot& snapshot) {
  return snapshot.fetch("tokenizer.json") || snapshot.fetch("vocab.txt") ||
         (snapshot.fetch("vocab.json") && snapshot.fetch("merges.txt")) ||
         snapshot.fetch("sentencepiece.bpe.model") || snapshot.fetch("spm.model");
}

// Returns what is lacking, or nothing.
std::string fetch_weights(Snapshot& snapshot, const std::string& repo) {
  for (const std::string_view name : formats::kWeightsFiles) {
    if (!snapshot.fetch(name)) continue;
    if (!formats::is_shard_index(name)) return {};
    for (const std::string& shard : formats::shard_files(snapshot.folder() / name)) {
      if (!snapshot.fetch(shard)) return "shard " + in_quotes(shard);
    }
    return {};
  }
  for (const std::string_view other : formats::kUnreadWeightsFiles) {
    if (snapshot.look_up(std::string(other)).exists) formats::refuse_unread_weights(repo, other);
  }
  return std::string(formats::kWeightsFile);
}

// The modules come from the last to the first, so a snapshot that has the pooling's config has all.
void fetch_sentence_files(Snapshot& snapshot) {
  if (!snapshot.fetch(formats::kModuleListFile)) return;
  for (const std::string_view name : formats::kEncoderConfigFiles) {
    if (snapshot.fetch(name)) break;
  }
  snapshot.fetch(formats::kSentenceConfigFile);
  if (snapshot.fetch(formats::kSetFitHeadFile)) snapshot.fetch(formats::kSetFitConfigFile);
  std::vector<formats::ListedModule> modules;
  try {
    modules = formats::read_module_list(snapshot.folder());
  } catch (const InputError&) {
    return;  // it is refused when an embedding needs it
  }
  std::ranges::reverse(modules);
  for (const formats::ListedModule& module : modules) {
    if (module.path.empty()) continue;
    if (module.has_weights() && !snapshot.fetch(module.path + "/model.safetensors"))
      snapshot.fetch(module.path + "/pytorch_model.bin");
    snapshot.fetch(module.path + "/config.json");
  }
}

// Returns what is lacking, or nothing. Optional files come first: a snapshot that was cut short then always
// lacks a needed file, and cannot pass for whole while the setting that says "lower-case" is missing.
std::string fetch_files(Snapshot& snapshot, const Request& request) {
  const bool has_config = snapshot.fetch(formats::kConfigFile);
  const bool adapter = snapshot.fetch(formats::kAdapterConfigFile);
  if (!has_config && !adapter && request.need == Need::model) return std::string(formats::kConfigFile);
  if (has_config && request.check_config) request.check_config(snapshot.folder());
  for (const char* optional : {"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"}) {
    snapshot.fetch(optional);
  }
  if (snapshot.fetch("tamis.json")) snapshot.fetch("tamis-known.safetensors");
  if (request.need == Need::model) {
    snapshot.fetch(formats::kSimpleArgumentsFile);
    fetch_sentence_files(snapshot);
  }
  const bool has_base = adapter && names_other_base(snapshot.folder(), request.name);
  if (!fetch_vocabulary(snapshot) && !has_base) {
    return "tokenizer.json, vocab.txt, vocab.json with merges.txt, sentencepiece.bpe.model or spm.model";
  }
  if (request.need != Need::model) return {};
  if (adapter && !std::ranges::any_of(formats::kAdapterWeightsFiles,
                                      [&](std::string_view name) { return snapshot.fetch(name); }))
    return std::string(formats::kAdapterWeightsFile);
  return has_base ? "" : fetch_weights(snapshot, request.name);
}

Resolved from_hub(Snapshot snapshot, const Request& request, const std::string& revision) {
  const std::string lacking = fetch_files(snapshot, request);
  if (lacking.empty())
    return {.folder = snapshot.folder(), .repo = request.name, .commit = snapshot.commit()};
  if (snapshot.commit().empty()) {
    throw Denied(
        fmt::format("{}: no such folder, and the Hub has no such model at revision {}; check the name",
                    request.name, in_quotes(revision)));
  }
  refuse("{}: has no {} at revision {}; choose a model in transformers' layout", request.name, lacking,
         in_quotes(revision));
}

Resolved from_hub_or_cache(const Request& request, const std::string& revision, const Settings& settings) {
  const RepoCache cache(settings.cache, request.name);
  Snapshot cached(cache, revision);
  const std::string lacking = fetch_files(cached, {.name = request.name, .need = request.need});
  Observer silent;
  Observer& observer = request.observer != nullptr ? *request.observer : silent;

  if (!settings.offline) {
    const auto say_why = [&](std::string_view failure) {
      // The advice after the last semicolon is of no use when there is a copy.
      warn(&observer, "{}; using the copy in the cache", failure.substr(0, failure.rfind(';')));
    };
    try {
      Remote remote(request.name, settings, observer);
      // With a whole copy at hand, a missing network should not cost a round of retries.
      const int attempts = lacking.empty() ? 1 : Remote::kAttempts;
      Resolved resolved = from_hub({cache, revision, &remote, attempts}, request, revision);
      // The ref moves last, so an update that breaks off leaves the older snapshot in use.
      cache.set_commit(revision, resolved.commit);
      return resolved;
    } catch (const Unreachable& error) {
      if (!lacking.empty()) throw;
      say_why(error.what());
    } catch (const Denied& error) {
      if (!lacking.empty()) throw;
      say_why(error.what());
    }
  } else if (!lacking.empty()) {
    refuse("{}: no such folder, and the cache at {} has no {} for it; unset HF_HUB_OFFLINE to download it",
           request.name, settings.cache.string(), lacking);
  }
  if (request.check_config && cached.fetch(formats::kConfigFile)) request.check_config(cached.folder());
  return {.folder = cached.folder(), .repo = request.name, .commit = cached.commit()};
}

}  // namespace

bool names_other_base(const fs::path& folder, const std::string& repo) {
  const fs::path file = folder / formats::kAdapterConfigFile;
  const Json config = read_json_object(file);
  const std::string base = JsonFields(config, file.string()).string("base_model_name_or_path").value_or("");
  return base != repo && is_repo_name(base);
}

Resolved resolve(const Request& request, const Settings& settings) {
  std::error_code error;
  const fs::file_status status = fs::status(request.name, error);
  if (fs::is_directory(status)) {
    if (!request.revision.empty())
      warn(request.observer, "{} is a folder, so the revision is not used", in_quotes(request.name));
    return {.folder = request.name};
  }
  if (fs::exists(status)) refuse("{} is a file; give the model's folder", in_quotes(request.name));
  if (error == std::errc::permission_denied && !is_repo_name(request.name)) {
    refuse("{}: cannot read it: {}", in_quotes(request.name), error.message());
  }
  if (!is_repo_name(request.name)) {
    refuse("{}: no such folder, and not a Hub name such as FacebookAI/roberta-base", in_quotes(request.name));
  }
  const std::string revision = request.revision.empty() ? "main" : request.revision;
  if (!is_revision(revision))
    refuse("{} cannot be a revision; give a branch, tag or commit", in_quotes(revision));
  return from_hub_or_cache(request, revision, settings);
}

}  // namespace tamis::hub

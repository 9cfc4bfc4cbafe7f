// The mock's side of the protocol: small files come from the Hub, weights from a second host.
#include "hub/mock_hub.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "hub/digest.hpp"

namespace tamis::test {
namespace {

ServerReply content_reply(const ServerRequest& asked, const std::string& bytes) {
  if (!asked.headers.contains("Range")) return {.body = bytes};
  const std::size_t start = std::stoul(asked.headers.at("Range").substr(std::string_view("bytes=").size()));
  if (start >= bytes.size()) return {.status = 416};
  return {
      .status = 206,
      .headers = {{"Content-Range", fmt::format("bytes {}-{}/{}", start, bytes.size() - 1, bytes.size())}},
      .body = bytes.substr(start)};
}

}  // namespace

void Recorder::on_note(std::string_view message) { notes.emplace_back(message); }

void Recorder::on_download(const DownloadProgress& progress) {
  if (progress.file == "model.safetensors")
    weights.push_back({progress.bytes, progress.total, progress.finished});
}

MockHub::MockHub()
    : storage_([this](const ServerRequest& asked) { return serve(asked, /*storage=*/true); }),
      hub_([this](const ServerRequest& asked) { return serve(asked, /*storage=*/false); }) {
  std::string weights(600'000, '\0');
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<char>(RandomKey(i).bits());
  files = {{"config.json", R"({"model_type": "bert"})"},
           {"tokenizer.json", "{}"},
           {"tokenizer_config.json", R"({"do_lower_case": false})"},
           {"model.safetensors", weights}};
  push();
  request = {.name = "owner/model", .observer = &recorder};
  settings = {.endpoint = hub_.url(),
              .cache = scratch.path() / "hub",
              .metadata_timeout = std::chrono::minutes(10),
              .download_timeout = std::chrono::minutes(10),
              .first_retry_delay = {}};
}

std::string MockHub::push(const std::string& branch) {
  const std::lock_guard lock(mutex_);
  std::string commit = fmt::format("{:040x}", commits_.size() + 0xabc);
  commits_[commit] = files;
  branches_[branch] = commit;
  return commit;
}

void MockHub::tamper(Tamper change) {
  const std::lock_guard lock(mutex_);
  tamper_ = std::move(change);
}

std::vector<ServerRequest> MockHub::requests(std::string_view method, std::string_view ending) {
  const std::lock_guard lock(mutex_);
  std::vector<ServerRequest> found;
  for (const ServerRequest& asked : log_) {
    if (asked.method == method && asked.path.ends_with(ending)) found.push_back(asked);
  }
  return found;
}

std::string MockHub::failed() {
  try {
    resolve();
  } catch (const InputError&) {
    return "(blamed on the input)";
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

RepoFiles MockHub::contents(const fs::path& folder) {
  RepoFiles found;
  for (const auto& entry : fs::directory_iterator(folder)) found[entry.path().filename()] = read_file(entry);
  return found;
}

bool MockHub::is_weights_body(const ServerRequest& asked) {
  return asked.path.ends_with(".safetensors?signed");
}

fs::path MockHub::weights_blob(const std::string& suffix) {
  return repo_folder() / "blobs" / (etag_of("model.safetensors", files.at("model.safetensors")) + suffix);
}

std::string MockHub::etag_of(const std::string& name, const std::string& bytes) {
  const std::lock_guard lock(mutex_);
  const auto kind = name.ends_with(".safetensors") ? hub::Checksum::sha256 : hub::Checksum::git_sha1;
  return hub::checksum_of(scratch.write("hashed", bytes), kind);
}

ServerReply MockHub::serve(const ServerRequest& asked, bool storage) {
  const std::lock_guard lock(mutex_);
  log_.push_back(asked);
  ServerReply reply = reply_to(asked, storage);
  if (tamper_) tamper_(asked, reply);
  return reply;
}

ServerReply MockHub::reply_to(const ServerRequest& asked, bool storage) {
  const std::string prefix = "/owner/model/resolve/";
  if (!asked.path.starts_with(prefix)) return {.status = 401};
  const std::string rest = asked.path.substr(prefix.size(), asked.path.find('?') - prefix.size());
  const std::string revision = rest.substr(0, rest.find('/'));
  const std::string name = rest.substr(revision.size() + 1);
  const std::string commit = branches_.contains(revision) ? branches_.at(revision) : revision;
  if (!commits_.contains(commit)) return {.status = 404, .headers = {{"X-Error-Code", "RevisionNotFound"}}};
  if (!commits_.at(commit).contains(name)) {
    return {.status = 404, .headers = {{"X-Error-Code", "EntryNotFound"}, {"X-Repo-Commit", commit}}};
  }

  const std::string& bytes = commits_.at(commit).at(name);
  if (storage) return content_reply(asked, bytes);
  const std::string etag = '"' + etag_of(name, bytes) + '"';
  if (name.ends_with(".safetensors")) {
    return {.status = 302,
            .headers = {{"Location", storage_.url() + asked.path + "?signed"},
                        {"X-Repo-Commit", commit},
                        {"X-Linked-ETag", etag},
                        {"X-Linked-Size", std::to_string(bytes.size())},
                        {"ETag", "\"of-the-pointer\""}},
            .body = "Found."};
  }
  ServerReply reply = content_reply(asked, bytes);
  reply.headers.insert({{"X-Repo-Commit", commit}, {"ETag", "W/" + etag}});
  return reply;
}

}  // namespace tamis::test

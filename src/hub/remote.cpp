// The Hub's protocol: addresses, redirects, the headers that describe a file, and what each status means.
#include "hub/remote.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <thread>
#include <utility>

#include "base/notes.hpp"
#include "hub/names.hpp"

namespace tamis::hub {
namespace {

constexpr int kMostRedirects = 10;
constexpr std::int64_t kLongestRetryAfter = 60;  // seconds
constexpr std::int64_t kLongestRateLimit = 600;  // the Hub counts requests in windows of five minutes

bool is_web_address(std::string_view url) {
  return url.starts_with("https://") || url.starts_with("http://");
}

void stop_if_requested(Observer& observer) {
  if (observer.stop_requested()) {
    throw Interrupted("the download was interrupted; it goes on from the same place the next time");
  }
}

// Scheme, host and port.
std::string_view origin_of(std::string_view url) { return url.substr(0, url.find('/', url.find("//") + 2)); }

// Keeps a mirror's password out of messages.
std::string host_of(std::string_view url) {
  const std::string_view origin = origin_of(url);
  return std::string(origin.substr(origin.find_last_of("/@") + 1));
}

// A large file's HEAD is answered with a redirect to its storage, whose own headers say nothing of the
// commit.
bool describes_stored_file(const HttpReply& reply) {
  return !reply.header("x-repo-commit").empty() && !reply.header("location").starts_with('/');
}

// The seconds until every quota that is used up is renewed. The header lists them as in `"api";r=0;t=55`.
std::optional<std::int64_t> rate_limit_in(const HttpReply& reply) {
  std::string header = reply.status == 429 ? reply.header("ratelimit") : "";
  std::erase(header, ' ');
  std::optional<std::int64_t> longest;
  std::istringstream quotas(header);
  for (std::string quota; std::getline(quotas, quota, ',');) {
    const auto parameter = [&](std::string_view name) {
      std::int32_t value = -1;
      if (const std::size_t at = quota.find(name); at != std::string::npos)
        std::from_chars(quota.data() + at + name.size(), quota.data() + quota.size(), value);
      return std::int64_t{value};
    };
    if (parameter(";r=") == 0 && parameter(";t=") >= 0)
      longest = std::max(longest.value_or(0), parameter(";t="));
  }
  return longest;
}

std::string etag_in(const HttpReply& reply) {
  std::string etag = reply.header("x-linked-etag");
  if (etag.empty()) etag = reply.header("etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

}  // namespace

Remote::Remote(std::string repo, const Settings& settings, Observer& observer)
    : repo_(std::move(repo)), settings_(settings), observer_(observer), http_(settings.certificates) {
  if (!is_web_address(settings.endpoint)) {
    refuse("HF_ENDPOINT is {}; it must begin with https:// or http://", in_quotes(settings.endpoint));
  }
}

RemoteFile Remote::describe(const std::string& revision, const std::string& file, int attempts) {
  HttpReply reply;
  for (int failures = 1;; ++failures) {
    reply = follow({.url = url_of(revision, file), .timeout = settings_.metadata_timeout});
    if (reply.failure.empty() && (reply.status == 200 || reply.status == 404 || !reply.redirect.empty()))
      break;
    back_off(reply, file, failures, attempts);
  }
  if (reply.header("x-error-code") == "RepoNotFound") deny(reply);
  if (reply.header("x-error-code") == "RevisionNotFound") {
    refuse("{}: has no branch, tag or commit {}; check the revision", repo_, in_quotes(revision));
  }

  RemoteFile found{.name = file, .exists = reply.status != 404, .commit = reply.header("x-repo-commit")};
  if (!found.exists && found.commit.empty()) return found;
  if (found.exists) {
    found.etag = etag_in(reply);
    found.size = reply.count("x-linked-size");
    if (!found.size && reply.status == 200) found.size = reply.count("content-length");
  }
  if (!is_commit(found.commit) || (found.exists && !is_etag(found.etag))) {
    throw Unreachable(
        fmt::format("{}: {} gave no valid commit and checksum for {}; check HF_ENDPOINT and any proxy", repo_,
                    host_of(settings_.endpoint), in_quotes(file)));
  }
  if (is_commit(revision) && found.commit != revision) {
    throw Unreachable(fmt::format("{}: {} offered {} from commit {} in place of {}; check HF_ENDPOINT", repo_,
                                  host_of(settings_.endpoint), in_quotes(file), found.commit, revision));
  }
  return found;
}

HttpReply Remote::receive(const RemoteFile& file, std::int64_t offset,
                          decltype(HttpRequest::on_body) on_body) {
  // Storage addresses expire, so every attempt starts from the Hub's own.
  HttpReply reply = follow({.url = url_of(file.commit, file.name),
                            .offset = offset,
                            .timeout = settings_.download_timeout,
                            .on_body = std::move(on_body)});
  // The Hub has granted the file, so this is a stale address, or a firewall that knows only the Hub's host.
  if ((reply.status == 401 || reply.status == 403) && !reply.redirected_to.empty() &&
      reply.header("x-error-code").empty()) {
    return {.failure = fmt::format("its storage at {} answered with HTTP status {}",
                                   host_of(reply.redirected_to), reply.status)};
  }
  return reply;
}

void Remote::back_off(const HttpReply& reply, const std::string& file, int failures, int attempts) {
  if (reply.status == 401 || reply.status == 403) deny(reply);
  const bool busy = reply.status == 408 || reply.status == 429 || reply.status >= 500;
  const bool may_pass = reply.failure.empty() ? busy : !reply.permanent;
  const std::string reason =
      reply.failure.empty() ? fmt::format("HTTP status {}", reply.status) : reply.failure;
  const std::optional<std::int64_t> renewal = rate_limit_in(reply);
  if (renewal && (*renewal > kLongestRateLimit || failures >= attempts)) {
    throw Unreachable(fmt::format(
        "{}: the rate limit of {} is used up for {} seconds; wait, or set HF_TOKEN for a higher one", repo_,
        host_of(settings_.endpoint), *renewal));
  }
  if (renewal) {
    // The count is rounded down.
    warn(&observer_, "{}: the rate limit of {} is used up; trying again in {} seconds", repo_,
         host_of(settings_.endpoint), *renewal + 1);
    return wait_for(std::chrono::seconds(*renewal + 1));
  }
  if (!may_pass || failures >= attempts) {
    throw Unreachable(fmt::format("{}: cannot get {} from {} ({}); check the connection and try again", repo_,
                                  in_quotes(file), host_of(settings_.endpoint), reason));
  }
  const std::chrono::seconds asked(std::min(reply.count("retry-after").value_or(0), kLongestRetryAfter));
  const auto delay =
      std::max<std::chrono::milliseconds>(asked, settings_.first_retry_delay * (1 << (failures - 1)));
  if (failures == 1) warn(&observer_, "{}: {}: {}; trying again", repo_, in_quotes(file), reason);
  wait_for(delay);
}

void Remote::wait_for(std::chrono::milliseconds time) const {
  constexpr std::chrono::milliseconds kSlice{100};
  for (; time.count() > 0; time -= kSlice) {
    stop_if_requested(observer_);
    std::this_thread::sleep_for(std::min(time, kSlice));
  }
}

HttpReply Remote::follow(HttpRequest request) {
  request.on_wait = [this] { stop_if_requested(observer_); };
  HttpReply reply;
  for (int hops = 0;; ++hops) {
    request.token = origin_of(request.url) == origin_of(settings_.endpoint) ? settings_.token : "";
    const HttpReply earlier = std::exchange(reply, http_.send(request));
    if (hops > 0) reply.redirected_to = request.url;
    // What the Hub says of a file in a redirect holds, though the target does not repeat it.
    for (const char* name : {"x-repo-commit", "x-linked-etag", "x-linked-size"}) {
      if (!earlier.header(name).empty() && reply.status != 404)
        reply.headers.emplace(name, earlier.header(name));
    }
    if (reply.redirect.empty() || (!request.on_body && describes_stored_file(reply))) return reply;
    if (hops == kMostRedirects) return {.failure = "too many redirects", .permanent = true};
    if (!is_web_address(reply.redirect)) return {.failure = "a redirect away from HTTP", .permanent = true};
    request.url = reply.redirect;
  }
}

std::string Remote::url_of(const std::string& revision, const std::string& file) const {
  std::string url = fmt::format("{}/{}/resolve/{}", settings_.endpoint, repo_, http_.escape(revision));
  for (const fs::path& part : fs::path(file)) url += "/" + http_.escape(part.string());
  return url;
}

// The Hub answers 401 both for a private model and for one that does not exist.
void Remote::deny(const HttpReply& reply) const {
  const std::string host = host_of(settings_.endpoint);
  if (reply.header("x-error-code") == "GatedRepo") {
    throw Denied(
        fmt::format("{}: this model is gated; accept its terms on {} and set HF_TOKEN", repo_, host));
  }
  if (reply.header("x-error-message").starts_with("Invalid credentials")) {
    throw Denied(fmt::format("{}: {} rejected the access token; renew or unset HF_TOKEN or the token file",
                             repo_, host));
  }
  throw Denied(
      fmt::format("{}: no such folder, and {} has no such model or denies access (HTTP status {}); check "
                  "the name, or set HF_TOKEN if it is private",
                  repo_, host, reply.status));
}

}  // namespace tamis::hub

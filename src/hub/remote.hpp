// One repository as the Hub serves it: asking about a file, and receiving it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hub/cache.hpp"
#include "hub/http.hpp"
#include "hub/settings.hpp"
#include "tamis/error.hpp"
#include "tamis/observer.hpp"

namespace tamis::hub {

// A copy in the cache may stand in after either of these.
class Unreachable : public Error {
 public:
  using Error::Error;
};
class Denied : public InputError {
 public:
  using InputError::InputError;
};

struct RemoteFile {
  std::string name;
  bool exists = false;
  std::string commit;  // may be empty if the file does not exist: mirrors leave it out
  std::string etag;
  std::optional<std::int64_t> size;
};

class Remote {
 public:
  static constexpr int kAttempts = 5;

  Remote(std::string repo, const Settings& settings, Observer& observer);

  // The commit and the etag that it returns are safe in a path.
  RemoteFile describe(const std::string& revision, const std::string& file, int attempts);

  // One attempt at the file's bytes from `offset` on. The server may send them from the start instead.
  HttpReply receive(const RemoteFile& file, std::int64_t offset, decltype(HttpRequest::on_body) on_body);

  // After the `failures`-th bad reply in a row: waits if another attempt is worth making, and else throws.
  void back_off(const HttpReply& reply, const std::string& file, int failures, int attempts = kAttempts);

  // Throws Interrupted if the observer asks to stop meanwhile.
  void wait_for(std::chrono::milliseconds time) const;

  const std::string& repo() const { return repo_; }
  Observer& observer() const { return observer_; }

 private:
  HttpReply follow(HttpRequest request);
  std::string url_of(const std::string& revision, const std::string& file) const;
  [[noreturn]] void deny(const HttpReply& reply) const;

  std::string repo_;
  const Settings& settings_;
  Observer& observer_;
  HttpClient http_;
};

// Brings one file's content into the cache: under a lock, resumed where it broke off, and checked.
// On return cache.blob(file.etag) exists and matches its etag. A blob appears only once it does.
void download_blob(Remote& remote, const RemoteFile& file, const RepoCache& cache);

}  // namespace tamis::hub

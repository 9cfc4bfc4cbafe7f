// One HTTP exchange at a time over a kept connection. Redirects and retries are the caller's business.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tamis::hub {

struct HttpReply {
  int status = 0;
  std::map<std::string, std::string, std::less<>> headers;  // by lower-case name
  std::string redirect;                                     // a redirect's target, made absolute
  std::string failure;        // why the exchange did not finish; empty if it did, whatever the status
  bool permanent = false;     // the failure would only recur: a bad certificate, a malformed address
  std::string redirected_to;  // the address that answered, where the caller followed a redirect

  std::string header(std::string_view name) const;  // empty if absent
  std::optional<std::int64_t> count(std::string_view name) const;
};

// An exception thrown by a callback ends the exchange and reaches the caller.
struct HttpRequest {
  std::string url;
  std::string token;
  std::int64_t offset = 0;          // asks for the bytes from here on
  std::chrono::seconds timeout{0};  // the longest silence
  // Receives the body of a 200 or 206 reply, in pieces. Without it the request is a HEAD.
  std::function<void(const HttpReply& reply, std::string_view bytes)> on_body;
  std::function<void()> on_wait;  // called at least about once a second
};

class HttpClient {
 public:
  explicit HttpClient(std::string certificates);

  HttpReply send(const HttpRequest& request);

  // `text` as one segment of a URL's path.
  std::string escape(std::string_view text) const;

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
  std::string certificates_;
};

}  // namespace tamis::hub

// Requests and replies, apart from how they travel.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tamis::server {

struct Request {
  std::string method;
  std::string path;  // with no query
  std::string authorization;
  std::string origin;
  std::string content_encoding;
  std::string body;
  std::shared_ptr<const std::atomic<bool>> abandoned;  // set once the client has gone
};

struct Reply {
  int status = 200;
  std::string body;
  std::string_view type = "application/json";
  std::vector<std::pair<std::string_view, std::string>> headers;
};

// Takes a request's one reply, on any thread.
using Respond = std::function<void(Reply)>;

// A kind of failure, as text-embeddings-inference reports it.
struct Fault {
  int status;
  std::string_view type;    // the reply's error_type
  std::string_view reason;  // the label in te_request_failure
};

inline constexpr Fault kMalformed{400, "Validation", "validation"};
inline constexpr Fault kEmpty{400, "Empty", "validation"};
inline constexpr Fault kUnauthorized{401, "Unauthorized", "unauthorized"};
inline constexpr Fault kForbidden{403, "Unauthorized", "unauthorized"};
inline constexpr Fault kNoRoute{404, "Validation", "route"};
inline constexpr Fault kWrongMethod{405, "Validation", "route"};
inline constexpr Fault kTooSlow{408, "Validation", "timeout"};
inline constexpr Fault kBodyTooLarge{413, "Validation", "payload_size"};
inline constexpr Fault kCompressed{415, "Validation", "validation"};
inline constexpr Fault kInvalid{422, "Validation", "validation"};
inline constexpr Fault kBatchTooLarge{422, "Validation", "batch_size"};
inline constexpr Fault kTooManyTokens{422, "Validation", "tokenization"};
inline constexpr Fault kUntokenizable{422, "Tokenizer", "tokenization"};
inline constexpr Fault kBackend{424, "Backend", "inference"};
inline constexpr Fault kDropped{424, "Backend", "dropped"};
inline constexpr Fault kNotReloaded{424, "Backend", "reload"};
inline constexpr Fault kOverloaded{429, "Overloaded", "overloaded"};
inline constexpr Fault kHeaderTooLarge{431, "Validation", "payload_size"};
inline constexpr Fault kUnhealthy{503, "Unhealthy", "unhealthy"};
inline constexpr Fault kStopping{503, "Unhealthy", "stopping"};

struct Refusal : std::runtime_error {
  Refusal(const Fault& kind, const std::string& message) : std::runtime_error(message), fault(kind) {}

  Fault fault;
};

}  // namespace tamis::server

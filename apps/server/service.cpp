// Finds a request's route, checks its key, and turns failures into replies.
#include "server/service.hpp"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <utility>

#include "server/replies.hpp"
#include "tamis/error.hpp"

namespace tamis::server {
namespace {

std::array<unsigned char, SHA256_DIGEST_LENGTH> digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  return bytes;
}

}  // namespace

Service::Service(Origin origin, Settings settings)
    : settings_(std::move(settings)),
      models_(std::move(origin), settings_, meters_),
      predictions_({.queue = settings_.max_concurrent_requests,
                    .share = std::max(settings_.max_concurrent_requests / 2, 1),
                    .tokens = settings_.max_batch_tokens}),
      // Requests take turns, a text at a time, so a newcomer's wait depends only on how many they are.
      explanations_({.queue = settings_.max_explanations, .share = 1, .tokens = 0, .background = true}) {}

// `methods` gets those that the path takes.
const Service::Route* Service::find_route(const Request& request, std::string* methods) {
  // Clients that join an address and a path leave a slash too many.
  std::string_view path = request.path;
  while (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Route& route : routes()) {
    if (route.path != path) continue;
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) return &route;
    if (methods != nullptr)
      methods->append(methods->empty() ? "" : ", ")
          .append(route.method == "GET" ? "GET, HEAD" : route.method);
  }
  return nullptr;
}

// Digests are compared, so the time tells nothing of the key, not even its length.
bool Service::holds_key(std::string_view authorization) const {
  constexpr std::string_view kScheme = "Bearer ";
  if (authorization.size() < kScheme.size() ||
      strncasecmp(authorization.data(), kScheme.data(), kScheme.size()) != 0) {
    return false;
  }
  return CRYPTO_memcmp(digest(authorization.substr(kScheme.size())).data(), digest(settings_.api_key).data(),
                       SHA256_DIGEST_LENGTH) == 0;
}

std::optional<Reply> Service::screen(const Request& request) {
  std::string methods;
  const Route* route = find_route(request, &methods);
  if (route == nullptr) {
    if (methods.empty()) return refuse({kNoRoute, "there is no such route; /openapi.json lists them"});
    Reply reply = request.method == "OPTIONS"
                      ? Reply{.headers = {{"access-control-allow-headers", "authorization, content-type"},
                                          {"access-control-max-age", "600"}}}
                      : refuse({kWrongMethod, "this route takes " + methods});
    reply.headers.emplace_back("allow", methods);
    return reply;
  }
  if (!route->open && !settings_.api_key.empty() && !holds_key(request.authorization)) {
    Reply reply =
        refuse({kUnauthorized, "the API key is missing or wrong; send `Authorization: Bearer KEY`"});
    reply.headers.emplace_back("www-authenticate", "Bearer");
    return reply;
  }
  if (!request.content_encoding.empty() && request.content_encoding != "identity")
    return refuse({kCompressed, "the body has a Content-Encoding; send it uncompressed"});
  return std::nullopt;
}

void Service::answer(const Request& request, const Respond& respond) {
  const Route& route = *find_route(request);
  Respond reply = respond;
  if (route.handler == &Service::on_texts<CallKind::openai>) {
    reply = [respond](Reply own) {
      if (own.status >= kMalformed.status) own.body = openai_error_body(own);
      respond(std::move(own));
    };
  }
  try {
    (this->*route.handler)({request, reply, models_.current()});
  } catch (...) {
    reply(refuse_current_exception(kUntokenizable));
  }
}

Reply Service::refuse_current_exception(const Fault& of_input) {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refuse(refusal);
  } catch (const InputError& error) {
    return refuse({of_input, error.what()});
  } catch (const Interrupted&) {
    return refuse({kDropped, "the client has gone"});
  } catch (const std::exception& error) {
    return refuse({kBackend, error.what()});
  }
}

Reply Service::refuse(const Refusal& refusal) {
  meters_.count(Counter::failures, refusal.fault.reason);
  Reply reply{refusal.fault.status, error_body(refusal)};
  if (reply.status == kOverloaded.status || refusal.fault.reason == kStopping.reason)
    reply.headers.emplace_back("retry-after", "1");
  return reply;
}

void Service::share(Reply& reply, const std::string& origin) const {
  if (settings_.cors_origins.empty()) return;
  reply.headers.emplace_back("vary", "origin");
  for (const std::string& allowed : settings_.cors_origins) {
    if (allowed != "*" && allowed != origin) continue;
    reply.headers.emplace_back("access-control-allow-origin", allowed);
    reply.headers.emplace_back("access-control-expose-headers", "*");
    return;
  }
}

}  // namespace tamis::server

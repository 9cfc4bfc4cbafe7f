// HttpClient on libcurl.
#include "hub/http.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <exception>
#include <new>
#include <utility>

#include "base/errors.hpp"

namespace tamis::hub {
namespace {

// What libcurl's callbacks share. An exception must not pass through C, so it waits here.
struct Exchange {
  const HttpRequest& request;
  CURL* curl;
  HttpReply reply;
  std::exception_ptr thrown;

  template <class Action>
  bool guarded(const Action& action) noexcept {
    try {
      action();
    } catch (...) {
      thrown = std::current_exception();
    }
    return !thrown;
  }
};

void record_header(Exchange& exchange, std::string_view line) {
  if (line.starts_with("HTTP/")) {  // a proxy's reply, or an interim one, may have come first
    long status = 0;
    curl_easy_getinfo(exchange.curl, CURLINFO_RESPONSE_CODE, &status);
    exchange.reply = {.status = static_cast<int>(status)};
    return;
  }
  const std::size_t colon = line.find(':');
  const std::size_t first = line.find_first_not_of(" \t\r\n", colon + 1);
  if (colon == std::string_view::npos || first == std::string_view::npos) return;
  std::string name(line.substr(0, colon));
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  exchange.reply.headers[name] = line.substr(first, line.find_last_not_of(" \t\r\n") + 1 - first);
}

std::size_t receive_header(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& exchange = *static_cast<Exchange*>(context);
  return exchange.guarded([&] { record_header(exchange, {data, size}); }) ? size : 0;
}

std::size_t receive_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& exchange = *static_cast<Exchange*>(context);
  if (exchange.reply.status != 200 && exchange.reply.status != 206) return size;
  return exchange.guarded([&] { exchange.request.on_body(exchange.reply, {data, size}); }) ? size : 0;
}

int keep_waiting(void* context, curl_off_t /*total*/, curl_off_t /*received*/, curl_off_t /*to_send*/,
                 curl_off_t /*sent*/) {
  auto& exchange = *static_cast<Exchange*>(context);
  return !exchange.request.on_wait || exchange.guarded(exchange.request.on_wait) ? 0 : 1;
}

CURL* start_curl() {
  // Before libcurl 7.84 its own lazy start is not thread-safe.
  static const bool started = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  CURL* curl = started ? curl_easy_init() : nullptr;
  if (curl == nullptr) fail("libcurl cannot start");
  return curl;
}

// libcurl knows only the place of the distribution that built it, and a wheel carries it to others.
std::string system_certificates() {
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Arch
                             "/etc/pki/tls/certs/ca-bundle.crt",    // Fedora, RHEL, Amazon Linux
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                             "/etc/ssl/ca-bundle.pem",  // openSUSE
                             "/etc/ssl/cert.pem"}) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return {};
}

}  // namespace

std::string HttpReply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

std::optional<std::int64_t> HttpReply::count(std::string_view name) const {
  const std::string text = header(name);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

HttpClient::HttpClient(std::string certificates)
    : curl_(start_curl(), &curl_easy_cleanup),
      certificates_(certificates.empty() ? system_certificates() : std::move(certificates)) {}

HttpReply HttpClient::send(const HttpRequest& request) {
  CURL* curl = curl_.get();
  Exchange exchange{.request = request, .curl = curl};
  std::array<char, CURL_ERROR_SIZE> detail{};
  const auto timeout = static_cast<long>(request.timeout.count());

  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.on_body ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "tamis/" TAMIS_VERSION);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING,
                   "identity");  // sizes and ranges must count the file's bytes
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &receive_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &receive_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &keep_waiting);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (request.offset > 0) curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", request.offset).c_str());
  if (!certificates_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, certificates_.c_str());
  if (!request.token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }

  const CURLcode result = curl_easy_perform(curl);
  const char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  exchange.guarded([&] { exchange.reply.redirect = redirect == nullptr ? "" : redirect; });
  curl_easy_reset(curl);  // forgets the token and the pointers into this frame, and keeps the connection
  if (exchange.thrown) std::rethrow_exception(exchange.thrown);

  if (result != CURLE_OK) {
    std::string& failure = exchange.reply.failure;
    failure = detail.front() != '\0' ? detail.data() : curl_easy_strerror(result);
    std::erase_if(failure, [](unsigned char c) { return c < ' '; });
    exchange.reply.permanent = result == CURLE_PEER_FAILED_VERIFICATION ||
                               result == CURLE_SSL_CACERT_BADFILE || result == CURLE_URL_MALFORMAT;
  }
  return std::move(exchange.reply);
}

std::string HttpClient::escape(std::string_view text) const {
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(curl_.get(), text.data(), static_cast<int>(text.size())), &curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace tamis::hub

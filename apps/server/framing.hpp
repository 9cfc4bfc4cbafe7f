// From Beast's requests and errors to ours, and from our replies to bytes. For http.cpp alone.
#pragma once

#include <fmt/chrono.h>

#include <boost/beast/http/error.hpp>
#include <boost/beast/http/message.hpp>
#include <optional>

#include "server/message.hpp"

namespace tamis::server {

namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;

inline constexpr std::size_t kHeaderBytes = 32768;

inline Request request_from(const http::request_header<>& header) {
  std::string path(header.target().substr(0, header.target().find('?')));
  if (path.starts_with("http://")) path.erase(0, path.find('/', sizeof("http:/")));  // as proxies send it
  return {.method = std::string(header.method_string()),
          .path = std::move(path),
          .authorization = std::string(header[http::field::authorization]),
          .origin = std::string(header[http::field::origin]),
          .content_encoding = std::string(header[http::field::content_encoding])};
}

// Of a request that could not be read. Nothing if the connection is at fault.
inline std::optional<Refusal> refusal_for(ErrorCode error, int payload_limit) {
  if (error == http::error::body_limit) {
    return Refusal(
        kBodyTooLarge,
        fmt::format("the body has more than {} bytes; split it, or raise --payload-limit", payload_limit));
  }
  if (error == http::error::header_limit)
    return Refusal(kHeaderTooLarge, fmt::format("the header has more than {} bytes", kHeaderBytes));
  const bool malformed = error.category() == make_error_code(http::error::bad_method).category();
  if (!malformed || error == http::error::end_of_stream) return std::nullopt;
  return Refusal(kMalformed, "the request is not valid HTTP/1.1 without TLS: " + error.message());
}

inline std::string bytes_of(Reply reply, bool keep_alive, bool with_body) {
  const auto reason = http::obsolete_reason(http::int_to_status(reply.status));
  std::string bytes =
      fmt::format("HTTP/1.1 {} {}\r\ndate: {:%a, %d %b %Y %H:%M:%S} GMT\r\ncontent-length: {}\r\n",
                  reply.status, std::string(reason), fmt::gmtime(std::time(nullptr)), reply.body.size());
  if (!reply.body.empty()) reply.headers.emplace_back("content-type", reply.type);
  reply.headers.emplace_back("x-content-type-options", "nosniff");
  reply.headers.emplace_back("connection", keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : reply.headers) bytes.append(name).append(": ").append(value) += "\r\n";
  bytes.append("\r\n").append(with_body ? reply.body : std::string_view());
  return bytes;
}

}  // namespace tamis::server

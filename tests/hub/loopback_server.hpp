// A small HTTP server on 127.0.0.1 that answers one request for each connection.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "base/files.hpp"

namespace tamis::test {

struct ServerRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string> headers;  // as the client spells them
};

struct ServerReply {
  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  std::optional<std::size_t> cut_after;  // the connection closes after so many bytes of the body
};

class LoopbackServer {
 public:
  using Handler = std::function<ServerReply(const ServerRequest&)>;

  // Without a handler the port is held but not listened on, so connections are refused.
  explicit LoopbackServer(Handler handler = {});
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  const std::string& url() const { return url_; }

 private:
  void answer(const Descriptor& connection) const;

  Handler handler_;
  Descriptor socket_;
  std::string url_;
  std::thread thread_;
};

}  // namespace tamis::test

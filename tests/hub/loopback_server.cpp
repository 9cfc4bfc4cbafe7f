// The sockets behind LoopbackServer.
#include "hub/loopback_server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdlib>
#include <sstream>

#include "base/errors.hpp"

namespace tamis::test {

LoopbackServer::LoopbackServer(Handler handler)
    : handler_(std::move(handler)), socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  setenv("no_proxy", "*", 1);  // or libcurl would send the tests' requests to the machine's proxy
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_.get(), generic, size) != 0 || getsockname(socket_.get(), generic, &size) != 0 ||
      (handler_ && listen(socket_.get(), 16) != 0)) {
    fail("cannot open a loopback port: {}", system_message());
  }
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  if (!handler_) return;
  thread_ = std::thread([this] {
    while (const Descriptor connection{accept(socket_.get(), nullptr, nullptr)}) answer(connection);
  });
}

LoopbackServer::~LoopbackServer() {
  shutdown(socket_.get(), SHUT_RDWR);  // ends accept()
  if (thread_.joinable()) thread_.join();
}

void LoopbackServer::answer(const Descriptor& connection) const {
  std::string head;
  for (char c = 0; !head.ends_with("\r\n\r\n"); head += c) {
    if (recv(connection.get(), &c, 1, 0) != 1) return;
  }
  std::erase(head, '\r');
  std::istringstream lines(head);
  ServerRequest request;
  lines >> request.method >> request.path;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(": ");
    if (colon != std::string::npos) request.headers[line.substr(0, colon)] = line.substr(colon + 2);
  }

  const ServerReply reply = handler_(request);
  std::string bytes = fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n",
                                  reply.status, reply.body.size());
  for (const auto& [name, value] : reply.headers) bytes += fmt::format("{}: {}\r\n", name, value);
  bytes += "\r\n";
  if (request.method != "HEAD") bytes += reply.body.substr(0, reply.cut_after.value_or(reply.body.size()));
  send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace tamis::test

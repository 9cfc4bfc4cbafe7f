// A fixture that runs the real HTTP server on a free loopback port, and a client of it on a plain socket.
#pragma once

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "server/http.hpp"
#include "server/service.hpp"
#include "support/tiny_model.hpp"
#include "tamis/train.hpp"

namespace tamis::test {

struct Received {
  int status = 0;  // 0 if the connection ended first
  std::string head;
  std::string body;

  std::string header(const std::string& name) const {
    const std::size_t at = head.find("\r\n" + name + ": ");
    if (at == std::string::npos) return {};
    const std::size_t begin = at + name.size() + 4;
    return head.substr(begin, head.find('\r', begin) - begin);
  }
};

inline std::string request_of(std::string_view path, std::optional<std::string_view> body = {},
                              std::string_view headers = {}) {
  return fmt::format("{} {} HTTP/1.1\r\ncontent-length: {}\r\n{}\r\n{}", body ? "POST" : "GET", path,
                     body.value_or("").size(), headers, body.value_or(""));
}

class Client {
 public:
  explicit Client(int port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }

  Client& send(std::string_view bytes) {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return *this;
  }

  void end_sending() { shutdown(socket_.get(), SHUT_WR); }

  Received read() {
    Received reply;
    for (char c = 0; !reply.head.ends_with("\r\n\r\n"); reply.head += c) {
      if (recv(socket_.get(), &c, 1, 0) != 1) return {};
    }
    reply.body.resize(std::stoul("0" + reply.header("content-length")));
    const auto size = std::ssize(reply.body);
    if (size > 0 && recv(socket_.get(), reply.body.data(), size, MSG_WAITALL) != size) return {};
    reply.status = std::stoi(reply.head.substr(std::string_view("HTTP/1.1 ").size()));
    return reply;
  }

 private:
  Descriptor socket_;
};

class LiveServer : public testing::Test {
 protected:
  static constexpr std::string_view kGood = R"({"inputs": "a good b"})";

  LiveServer() { train_into(folder, /*seed=*/0); }
  ~LiveServer() override { stop(); }

  void train_into(const fs::path& out, std::uint64_t seed) {
    train({.model = base_,
           .data = {write_tiny_rows(scratch, 16, seed)},
           .out = out,
           .epochs = 1,
           .seed = seed,
           .runtime = options.runtime});
  }

  // What is sent before start() is all there when the server first looks, however slow the test is.
  void listen() { listener_.emplace(settings); }

  void start() {
    if (!listener_) listen();
    service.emplace(server::Origin{folder, options}, settings);
    thread_ = std::thread([this] { listener_->run(*service, [this] { return stopping.load(); }); });
  }

  // Returns once the server has ended.
  void stop() {
    stopping = true;
    if (thread_.joinable()) thread_.join();
    service.reset();
  }

  Client connect() const { return Client(listener_->port()); }
  Received ask(std::string_view path, std::optional<std::string_view> body = {},
               std::string_view headers = {}) const {
    return connect().send(request_of(path, body, headers)).read();
  }

  void await_metric(const std::string& line) const {
    while (ask("/metrics").body.find('\n' + line + '\n') == std::string::npos)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  Scratch scratch;
  const std::string folder = scratch.path() / "served";
  const LoadOptions options{.runtime = {.device = Device::reference, .threads = 1}};
  server::Settings settings{.port = 0, .timeout_seconds = 600, .stop_timeout_seconds = 600};
  std::atomic<bool> stopping = false;
  std::optional<server::Service> service;

 private:
  const fs::path base_ = write_tiny_model(scratch, /*layers=*/1);
  std::optional<server::Listener> listener_;
  std::thread thread_;
};

}  // namespace tamis::test

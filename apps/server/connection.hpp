// One client's connection: a request is read and answered, and only then the next. For http.cpp alone.
#pragma once

#include <fmt/chrono.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <unordered_set>
#include <utility>

#include "server/service.hpp"

namespace tamis::server {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using namespace std::chrono_literals;

class Connection;

// What the connections share. Only the listener's thread touches it, or them.
struct Site {
  const Settings& settings;
  Service& service;
  asio::thread_pool side_thread{1};  // reads large bodies, which would hold up every other connection
  std::unordered_set<std::shared_ptr<Connection>> connections;
  std::optional<Clock::time_point> stopping_since;
  bool crowded = false;  // a client waits for a connection to end
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Site& site) : socket_(std::move(socket)), site_(site) {}

  void read_header() {
    enter(Phase::reading);
    request_ = {};
    parser_.emplace();
    parser_->header_limit(kHeaderBytes);
    parser_->body_limit(site_.settings.payload_limit);
    http::async_read_header(socket_, buffer_, *parser_, then(&Connection::on_header));
  }

  // Since when it has waited for its client; the end of time while the client waits for us.
  Clock::time_point waiting_since() const {
    return phase_ == Phase::working ? Clock::time_point::max() : since_;
  }

  // Called many times a second.
  void check(Clock::time_point now) {
    if (phase_ == Phase::working) return check_client(now);
    const bool idle = phase_ == Phase::reading && !parser_->got_some();
    const bool keeps_us =
        site_.stopping_since && now - std::max(since_, *site_.stopping_since) > (idle ? 100ms : 5000ms);
    if (!keeps_us && now - since_ < std::chrono::seconds(site_.settings.timeout_seconds)) return;
    if (idle || phase_ != Phase::reading || timed_out_) return close();
    timed_out_ = true;
    ErrorCode ignored;
    socket_.cancel(ignored);
  }

  void close() {
    *abandoned_ = true;
    ErrorCode ignored;
    socket_.close(ignored);
    site_.connections.erase(shared_from_this());
  }

 private:
  enum class Phase { reading, working, writing };
  using Step = void (Connection::*)(ErrorCode);

  static constexpr std::size_t kHeaderBytes = 32768;
  static constexpr std::size_t kSmallBody = 16384;

  // One type for every handler, so that each of Beast's operations is compiled once.
  struct Continuation {
    std::shared_ptr<Connection> self;
    Step step;

    void operator()(ErrorCode error, std::size_t /*bytes*/) const {
      if (self->socket_.is_open()) (*self.*step)(error);
    }
  };
  Continuation then(Step step) { return {shared_from_this(), step}; }

  void enter(Phase phase) {
    phase_ = phase;
    since_ = Clock::now();
  }

  void on_header(ErrorCode error) {
    if (error) return refuse_unread(error);
    const auto& header = parser_->get();
    std::string path(header.target().substr(0, header.target().find('?')));
    if (path.starts_with("http://")) path.erase(0, path.find('/', sizeof("http:/")));  // as proxies send it
    request_ = {.method = std::string(header.method_string()),
                .path = std::move(path),
                .authorization = std::string(header[http::field::authorization]),
                .origin = std::string(header[http::field::origin]),
                .content_encoding = std::string(header[http::field::content_encoding]),
                .abandoned = abandoned_};
    if (std::optional<Reply> refusal = site_.service.screen(request_)) return send(std::move(*refusal));
    if (parser_->is_done()) return on_body({});
    enter(Phase::reading);
    if (header.version() < 11 || !boost::beast::iequals(header[http::field::expect], "100-continue"))
      return read_body({});
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(output_), then(&Connection::read_body));
  }

  void read_body(ErrorCode error) {
    if (error) return close();
    // Beast reads no more at a time than the buffer has room for.
    if (parser_->content_length().value_or(kSmallBody) > buffer_.capacity()) buffer_.reserve(kSmallBody);
    http::async_read(socket_, buffer_, *parser_, then(&Connection::on_body));
  }

  void on_body(ErrorCode error) {
    if (error) return refuse_unread(error);
    enter(Phase::working);
    seen_open_ = parser_->keep_alive();
    Request request = request_;
    request.body = std::move(parser_->get().body());
    Respond respond = [weak = weak_from_this(), executor = socket_.get_executor()](Reply reply) {
      asio::post(executor, [weak, reply = std::move(reply)]() mutable {
        if (const auto self = weak.lock(); self && self->socket_.is_open()) self->send(std::move(reply));
      });
    };
    if (request.body.size() <= kSmallBody) return site_.service.answer(request, respond);
    asio::post(site_.side_thread, [&service = site_.service, request = std::move(request), respond] {
      if (!*request.abandoned) service.answer(request, respond);
    });
  }

  void refuse_unread(ErrorCode error) {
    const auto refuse = [this](const Fault& fault, const std::string& message) {
      failed_ = true;
      send(site_.service.refuse({fault, message}));
    };
    if (timed_out_) return refuse(kTooSlow, "the request came too slowly; --timeout sets the limit");
    if (error == http::error::body_limit) {
      return refuse(kBodyTooLarge,
                    fmt::format("the body has more than {} bytes; split it, or raise --payload-limit",
                                site_.settings.payload_limit));
    }
    if (error == http::error::header_limit)
      return refuse(kHeaderTooLarge, fmt::format("the header has more than {} bytes", kHeaderBytes));
    const bool malformed = error.category() == make_error_code(http::error::bad_method).category();
    if (!malformed || error == http::error::end_of_stream) return close();
    refuse(kMalformed, "the request is not valid HTTP/1.1 without TLS: " + error.message());
  }

  // A client that shuts its sending side has given up, unless it did so along with its last request.
  void check_client(Clock::time_point now) {
    if (now - since_ < 20ms) return;
    char byte = 0;
    const ssize_t got = recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (got < 0 ? errno != EAGAIN : got == 0 && seen_open_) return close();
    seen_open_ = got != 0;
  }

  void send(Reply reply) {
    enter(Phase::writing);
    site_.service.share(reply, request_.origin);
    keep_alive_ = !failed_ && !timed_out_ && parser_->is_done() && parser_->keep_alive() &&
                  !site_.stopping_since && !std::exchange(site_.crowded, false);
    const auto reason = http::obsolete_reason(http::int_to_status(reply.status));
    output_ =
        fmt::format("HTTP/1.1 {} {}\r\ndate: {:%a, %d %b %Y %H:%M:%S} GMT\r\ncontent-length: {}\r\n",
                    reply.status, std::string(reason), fmt::gmtime(std::time(nullptr)), reply.body.size());
    if (!reply.body.empty()) reply.headers.emplace_back("content-type", reply.type);
    reply.headers.emplace_back("x-content-type-options", "nosniff");
    reply.headers.emplace_back("connection", keep_alive_ ? "keep-alive" : "close");
    for (const auto& [name, value] : reply.headers) output_.append(name).append(": ").append(value) += "\r\n";
    output_.append("\r\n").append(request_.method == "HEAD" ? std::string_view() : reply.body);
    asio::async_write(socket_, asio::buffer(output_), then(&Connection::on_sent));
  }

  void on_sent(ErrorCode error) {
    std::string().swap(output_);
    if (error) return close();
    if (keep_alive_) return read_header();
    const bool all_read = !failed_ && parser_->is_done() && socket_.available(error) == 0;
    if (all_read) return close();
    parser_.emplace();
    socket_.shutdown(Socket::shutdown_send, error);
    discard_input(error);
  }

  // Closing with input unread would reset the connection, and the client might never see its refusal.
  void discard_input(ErrorCode error) {
    if (error) return close();
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(kHeaderBytes), then(&Connection::discard_input));
  }

  Socket socket_;
  Site& site_;
  boost::beast::flat_buffer buffer_{2 * kHeaderBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  Request request_;  // without its body
  std::string output_;
  std::shared_ptr<std::atomic<bool>> abandoned_ = std::make_shared<std::atomic<bool>>(false);
  Phase phase_ = Phase::reading;
  Clock::time_point since_;
  bool seen_open_ = false;
  bool timed_out_ = false;
  bool failed_ = false;  // the input has lost its framing
  bool keep_alive_ = false;
};

}  // namespace tamis::server

// One client's connection: a request is read and answered, and only then the next. For http.cpp alone.
#pragma once

#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <utility>

#include "server/framing.hpp"
#include "server/site.hpp"

namespace tamis::server {

using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;
using namespace std::chrono_literals;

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

  // Since when a large body or reply has been under way; the end of time if there is none to give up.
  Clock::time_point transferring_since() const {
    const bool may_go = held_ > 0 && (phase_ != Phase::writing || Clock::now() - since_ > 1s);
    return may_go ? waiting_since() : Clock::time_point::max();
  }

  void give_up_transfer() {
    if (phase_ == Phase::writing) return close();
    cut_short({kOverloaded, "too many large bodies are under way; try again shortly"});
  }

  // Called many times a second.
  void check(Clock::time_point now) {
    const std::chrono::seconds grace(site_.settings.stop_timeout_seconds);
    const bool overdue = site_.stopping_since && now - *site_.stopping_since >= grace;
    if (phase_ == Phase::working && !overdue) return check_client(now);
    const auto stopping = [] {
      return Refusal(kStopping, "the server is stopping; --stop-timeout sets how long it waits");
    };
    if (phase_ == Phase::working) {
      *abandoned_ = true;
      return send(site_.service.refuse(stopping()));
    }
    const bool idle = phase_ == Phase::reading && !parser_->got_some();
    const Clock::duration quiet = now - std::max(since_, site_.stopping_since.value_or(now));
    // A reply that was made at the last moment still gets a little time.
    const bool keeps_us =
        idle ? quiet > 100ms : overdue && (phase_ == Phase::reading || now - since_ > 500ms);
    if (!keeps_us && now - since_ < std::chrono::seconds(site_.settings.timeout_seconds)) return;
    if (idle || phase_ != Phase::reading || cut_short_) return close();
    cut_short(keeps_us ? stopping()
                       : Refusal(kTooSlow, "the request came too slowly; --timeout sets the limit"));
  }

  void close() {
    *abandoned_ = true;
    hold(0);
    ErrorCode ignored;
    socket_.close(ignored);
    site_.connections.erase(shared_from_this());
  }

 private:
  enum class Phase { reading, working, writing };
  using Step = void (Connection::*)(ErrorCode);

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

  void hold(std::size_t bytes) {
    const std::int64_t counted = bytes > 2 * kSmallBody ? static_cast<std::int64_t>(bytes) : 0;
    site_.held_bytes += counted - std::exchange(held_, counted);
    if (counted > 0) site_.shed_transfers();
  }

  // Ends the read that is under way, whose handler then sends the refusal.
  void cut_short(const Refusal& refusal) {
    cut_short_ = refusal;
    std::string().swap(parser_->get().body());
    hold(0);
    ErrorCode ignored;
    socket_.cancel(ignored);
  }

  void on_header(ErrorCode error) {
    if (error || cut_short_) return refuse_unread(error);
    const auto& header = parser_->get();
    request_ = request_from(header);
    request_.abandoned = abandoned_;
    if (std::optional<Reply> refusal = site_.service.screen(request_)) return send(std::move(*refusal));
    if (parser_->is_done()) return on_body();
    enter(Phase::reading);
    parser_->eager(true);
    if (header.version() < 11 || !boost::beast::iequals(header[http::field::expect], "100-continue"))
      return read_body({});
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(socket_, asio::buffer(output_), then(&Connection::read_body));
  }

  void read_body(ErrorCode error) {
    if (error || cut_short_) return refuse_unread(error);
    // Beast reserves what the header announces, which may never come.
    std::string& body = parser_->get().body();
    if (body.capacity() > 2 * body.size() + kSmallBody) body.shrink_to_fit();
    hold(body.capacity());
    if (cut_short_) return refuse_unread(error);
    if (parser_->is_done()) return on_body();
    // Beast reads no more at a time than the buffer has room for.
    if (parser_->content_length().value_or(kSmallBody) > buffer_.capacity()) buffer_.reserve(kSmallBody);
    http::async_read_some(socket_, buffer_, *parser_, then(&Connection::read_body));
  }

  void on_body() {
    enter(Phase::working);
    seen_open_ = parser_->keep_alive();
    Request request = request_;
    request.body = std::move(parser_->get().body());
    Respond respond = [weak = weak_from_this(), executor = socket_.get_executor()](Reply reply) {
      asio::post(executor, [weak, reply = std::move(reply)]() mutable {
        if (const auto self = weak.lock(); self && !*self->abandoned_) self->send(std::move(reply));
      });
    };
    if (request.body.size() <= kSmallBody) return site_.service.answer(request, respond);
    asio::post(site_.side_thread, [&service = site_.service, request = std::move(request), respond] {
      if (!*request.abandoned) service.answer(request, respond);
    });
  }

  void refuse_unread(ErrorCode error) {
    const std::optional<Refusal> refusal =
        cut_short_ ? cut_short_ : refusal_for(error, site_.settings.payload_limit);
    if (!refusal) return close();
    failed_ = true;
    std::string().swap(parser_->get().body());
    send(site_.service.refuse(*refusal));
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
    keep_alive_ = !failed_ && parser_->is_done() && parser_->keep_alive() && !site_.stopping_since &&
                  !std::exchange(site_.crowded, false);
    output_ = bytes_of(std::move(reply), keep_alive_, /*with_body=*/request_.method != "HEAD");
    hold(output_.size());
    asio::async_write(socket_, asio::buffer(output_), then(&Connection::on_sent));
  }

  void on_sent(ErrorCode error) {
    std::string().swap(output_);
    hold(0);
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
  std::int64_t held_ = 0;  // of the site's held_bytes; a body counts until it has its reply
  bool seen_open_ = false;
  std::optional<Refusal> cut_short_;
  bool failed_ = false;  // the input has lost its framing
  bool keep_alive_ = false;
};

}  // namespace tamis::server

// What the connections share. For http.cpp alone.
#pragma once

#include <boost/asio/thread_pool.hpp>
#include <unordered_set>

#include "server/service.hpp"

namespace tamis::server {

namespace asio = boost::asio;

class Connection;

// Only the listener's thread touches it, or them.
struct Site {
  const Settings& settings;
  Service& service;
  asio::thread_pool side_thread{1};  // reads large bodies, which would hold up every other connection
  std::unordered_set<std::shared_ptr<Connection>> connections;
  std::optional<Clock::time_point> stopping_since;
  bool crowded = false;         // a client waits for a connection to end
  std::int64_t held_bytes = 0;  // in large bodies and replies

  // Gives up the transfers that have taken longest, until the rest are within the limit.
  void shed_transfers();
};

}  // namespace tamis::server

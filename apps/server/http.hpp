// A listening socket, and the HTTP/1.1 connections that it accepts.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/settings.hpp"

namespace tamis::server {

class Service;

// It must outlive the service, whose thread hands it replies.
class Listener {
 public:
  // Throws InputError if the address cannot be had. Clients wait until run() is called.
  explicit Listener(const Settings& settings);
  ~Listener();

  std::string url() const;
  int port() const;
  bool is_loopback() const;

  // Serves until `stop_requested` says so, and then until the requests in flight have their replies,
  // which after the stop timeout are refusals.
  void run(Service& service, const std::function<bool()>& stop_requested);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tamis::server

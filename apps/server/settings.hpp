// How a server listens, and how much it takes on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "tamis/model.hpp"

namespace tamis::server {

struct Settings {
  std::string host = "127.0.0.1";
  std::uint16_t port = 3000;  // 0: any that is free
  std::string api_key;        // empty: none is asked for
  std::vector<std::string> cors_origins;
  std::string served_model_name;  // empty: the name that the model is loaded by

  int max_connections = 1024;
  int timeout_seconds = 30;           // for a client to send a header, to send a body, or to take a reply
  int stop_timeout_seconds = 5;       // for the requests in flight, once the server is told to stop
  int payload_limit = 2'000'000;      // bytes of a body
  int max_client_batch_size = 128;    // texts in a request
  int max_concurrent_requests = 512;  // texts that wait or are being scored
  int max_batch_tokens = 1024;
  int max_explanations = 8;  // requests that wait or are being explained; 0: /explain is off
  int max_classes = 256;     // candidate labels in a zero-shot request
  // Of all the large bodies and replies in memory, unless four bodies of the largest size need more.
  std::int64_t transfer_bytes = 128'000'000;

  ZeroShotOptions classes;  // that the model was given, if any
};

}  // namespace tamis::server

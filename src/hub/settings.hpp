// Where the Hub and its cache are, read from the variables that transformers reads.
#pragma once

#include <chrono>
#include <string>

#include "base/files.hpp"

namespace tamis::hub {

struct Settings {
  std::string endpoint = "https://huggingface.co";  // no final slash
  fs::path cache;                                   // shared with transformers; it may not exist yet
  std::string token;
  bool offline = false;
  std::string certificates;  // a bundle to trust; empty for the system's

  // How long a server may stay silent when asked about a file, and when sending it.
  std::chrono::seconds metadata_timeout{10};
  std::chrono::seconds download_timeout{30};
  std::chrono::milliseconds first_retry_delay{500};  // doubles with each further failure
};

Settings settings_from_environment();

}  // namespace tamis::hub

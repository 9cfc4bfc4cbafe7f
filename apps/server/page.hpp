// The documents that are built into the server.
#pragma once

#include <string>

namespace tamis::server {

// The page at /. It holds nothing of the model, so it needs no API key.
std::string trial_page();

std::string openapi_document();

}  // namespace tamis::server

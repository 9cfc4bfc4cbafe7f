// Reads the Hub's environment variables, with the precedence that huggingface_hub gives them.
#include "hub/settings.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <initializer_list>

#include "base/errors.hpp"

namespace tamis::hub {
namespace {

// The first of these variables that is set and not empty.
std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

bool is_switched_on(std::string value) {
  for (char& c : value) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

fs::path user_home() {
  if (const std::string home = variable({"HOME"}); !home.empty()) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  getpwuid_r(getuid(), &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? found->pw_dir : "/";
}

// A Dockerfile or a systemd unit leaves "~" in a variable as it is.
fs::path path_variable(std::initializer_list<const char*> names, const fs::path& otherwise) {
  const std::string value = variable(names);
  if (value.empty()) return otherwise;
  if (value == "~") return user_home();
  return value.starts_with("~/") ? user_home() / value.substr(2) : fs::path(value);
}

std::chrono::seconds seconds_variable(const char* name, std::chrono::seconds otherwise) {
  constexpr std::int64_t kLongest = 86'400;  // libcurl rejects what overflows its milliseconds
  const std::string text = variable({name});
  if (text.empty()) return otherwise;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 0) {
    refuse("{} is {}; set it to a whole number of seconds", name, in_quotes(text));
  }
  return value == 0 ? otherwise : std::chrono::seconds(std::min(value, kLongest));
}

std::string stored_token(const fs::path& home) {
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (token.empty()) std::ifstream(path_variable({"HF_TOKEN_PATH"}, home / "token")) >> token;
  // A line break inside a token would end its header and begin another.
  std::erase_if(token, [](unsigned char c) { return c <= ' '; });
  return token;
}

}  // namespace

Settings settings_from_environment() {
  Settings settings;
  if (std::string endpoint = variable({"HF_ENDPOINT"}); !endpoint.empty()) {
    while (endpoint.ends_with('/')) endpoint.pop_back();
    settings.endpoint = endpoint;
  }
  const fs::path caches = path_variable({"XDG_CACHE_HOME"}, user_home() / ".cache");
  const fs::path home = path_variable({"HF_HOME"}, caches / "huggingface");
  settings.cache = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub");
  if (!is_switched_on(variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}))) settings.token = stored_token(home);
  settings.offline = is_switched_on(variable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}));
  settings.certificates = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
  settings.metadata_timeout = seconds_variable("HF_HUB_ETAG_TIMEOUT", settings.metadata_timeout);
  settings.download_timeout = seconds_variable("HF_HUB_DOWNLOAD_TIMEOUT", settings.download_timeout);
  return settings;
}

}  // namespace tamis::hub

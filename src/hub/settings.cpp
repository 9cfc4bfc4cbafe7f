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

// Of the user with that name, or with none of this one. Empty if there is no such user.
std::string home_of(const std::string& user) {
  if (std::string home = variable({"HOME"}); user.empty() && !home.empty()) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  if (user.empty()) getpwuid_r(getuid(), &entry, storage.data(), storage.size(), &found);
  if (!user.empty()) getpwnam_r(user.c_str(), &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? found->pw_dir : user.empty() ? "/" : "";
}

// $NAME and ${NAME}, in one pass. One that is not set stays as it is written, as in Python.
std::string with_variables(std::string text) {
  constexpr std::string_view kWord = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  for (std::size_t at = 0; (at = text.find('$', at)) != std::string::npos;) {
    const bool braced = text[at + 1] == '{' && text.find('}', at) != std::string::npos;
    const std::size_t first = at + (braced ? 2 : 1);
    const std::string name =
        text.substr(first, (braced ? text.find('}', at) : text.find_first_not_of(kWord, first)) - first);
    const std::string written = text.substr(at, name.size() + (braced ? 3 : 1));
    const char* value = std::getenv(name.c_str());
    const std::string meant = value != nullptr ? value : written;
    text.replace(at, written.size(), meant);
    at += meant.size();
  }
  return text;
}

// A Dockerfile, a systemd unit or a .env file leaves "~" and "$HOME" in a variable as they are.
fs::path path_variable(std::initializer_list<const char*> names, const fs::path& otherwise) {
  std::string value = variable(names);
  if (value.empty()) return otherwise;
  if (value.starts_with('~')) {
    const std::string user = value.substr(1, value.find('/') - 1);
    if (const std::string home = home_of(user); !home.empty()) value.replace(0, user.size() + 1, home);
  }
  return with_variables(value);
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
  const fs::path caches = path_variable({"XDG_CACHE_HOME"}, fs::path(home_of("")) / ".cache");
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

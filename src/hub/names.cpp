// The Hub's and git's rules for names.
#include "hub/names.hpp"

#include <algorithm>

namespace tamis::hub {
namespace {

bool is_lower_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_name_part(std::string_view part) {
  return !part.empty() && part.size() <= 96 && is_word_character(part.front()) &&
         is_word_character(part.back()) && !holds(part, "--") && !holds(part, "..") &&
         std::all_of(part.begin(), part.end(),
                     [](char c) { return is_word_character(c) || c == '-' || c == '.'; });
}

}  // namespace

bool is_repo_name(std::string_view name) {
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) return is_name_part(name);
  return is_name_part(name.substr(0, slash)) && is_name_part(name.substr(slash + 1));
}

bool is_revision(std::string_view name) {
  return !name.empty() && name.size() <= 200 && !name.starts_with('/') && !name.starts_with('.') &&
         !name.ends_with('/') && !holds(name, "//") && !holds(name, "/.") && !holds(name, "..") &&
         std::none_of(name.begin(), name.end(), [](unsigned char c) { return c <= ' ' || c == 0x7F; });
}

bool is_commit(std::string_view name) { return name.size() == 40 && is_lower_hex(name); }

bool is_etag(std::string_view name) { return (name.size() == 40 || name.size() == 64) && is_lower_hex(name); }

}  // namespace tamis::hub

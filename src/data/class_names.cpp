#include "data/class_names.hpp"

#include <algorithm>

#include "data/spelling.hpp"

namespace tamis::data {
namespace {

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

}  // namespace

std::string spelled_out(std::string_view name) {
  // One with spaces is written out already, and its capitals may be a product's.
  if (name.find(' ') != std::string_view::npos) return std::string(name);
  std::string words;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (at > 1 && is_lower(name[at - 2]) && is_lower(name[at - 1]) && is_upper(name[at])) words += ' ';
    words += name[at] == '_' ? ' ' : name[at];
  }
  return std::string(trimmed(words));
}

bool is_descriptive(std::string_view name) {
  constexpr std::string_view kEmptyWords =
      "label class category cat cluster group topic type intent code tag true false yes not non none other "
      "others "
      "misc unknown";
  constexpr std::size_t kFewestBytes = 3;
  std::string letters = folded(spelled_out(name));
  std::ranges::replace_if(
      letters, [](char c) { return static_cast<unsigned char>(c) < 0x80 && !is_lower(c); }, ' ');
  return std::ranges::any_of(split_at(letters, " "), [&](std::string_view word) {
    return word.size() >= kFewestBytes && !is_one_of(word, kEmptyWords);
  });
}

}  // namespace tamis::data

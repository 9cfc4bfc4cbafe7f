// What a tag's name says: BIO, BIOES, BILOU, BMES or IO.
#pragma once

#include <string_view>

namespace tamis::data {

// Of a word, in its entity.
enum class Place { outside, begin, inside, end, single };

struct TagName {
  Place place = Place::outside;
  std::string_view type;
  bool bare = false;  // it is a type alone, as in IO
};

inline TagName parse_tag(std::string_view name) {
  constexpr std::string_view kPrefixes = "BIMELSU";
  constexpr Place kPlaces[] = {Place::begin, Place::inside, Place::inside, Place::end,
                               Place::end,   Place::single, Place::single};
  if (name == "O") return {};
  if (name == "B" || name == "I") return {kPlaces[kPrefixes.find(name[0])], "ENTITY"};
  const bool prefixed = name.size() > 2 && (name[1] == '-' || name[1] == '_');
  const std::size_t prefix = prefixed ? kPrefixes.find(name[0]) : std::string_view::npos;
  if (prefix == std::string_view::npos) return {Place::inside, name, /*bare=*/true};
  return {kPlaces[prefix], name.substr(2)};
}

// Whether it could be nothing else: O, or a type after a prefix.
inline bool is_tag(std::string_view name) {
  return name == "O" || (name.size() > 2 && !parse_tag(name).bare);
}

}  // namespace tamis::data

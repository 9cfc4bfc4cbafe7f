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
  if (name == "O" || name == "o") return {};
  if (name == "B" || name == "I") return {kPlaces[kPrefixes.find(name[0])], "ENTITY"};
  // Only these two in lower case, since "e-mail" is a type.
  if (name.size() > 2 && (name.starts_with("b-") || name.starts_with("i-")))
    return {name[0] == 'b' ? Place::begin : Place::inside, name.substr(2)};
  if (name.size() > 2 && (name[1] == '-' || name[1] == '_') &&
      kPrefixes.find(name[0]) != std::string_view::npos)
    return {kPlaces[kPrefixes.find(name[0])], name.substr(2)};
  if (name.size() > 2 && (name.ends_with("-B") || name.ends_with("-I")))
    return {kPlaces[kPrefixes.find(name.back())], name.substr(0, name.size() - 2)};
  return {Place::inside, name, /*bare=*/true};
}

inline bool is_outside(std::string_view name) { return parse_tag(name).place == Place::outside; }

// Whether it could be nothing else: O, or a type with its place.
inline bool is_tag(std::string_view name) {
  return is_outside(name) || (name.size() > 2 && !parse_tag(name).bare);
}

}  // namespace tamis::data

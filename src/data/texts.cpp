// A stored text is a protobuf message, which never leaves the process.
#include "data/texts.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace tamis::data {
namespace {

enum TextField : protozero::pbf_tag_type {
  first_field = 1,
  second_field,
  origin_field,
  ids_field,
  types_field,
  word_ends_field
};

}  // namespace

void StoredTexts::push_back(const Text& text) {
  std::string record;
  protozero::pbf_writer writer(record);
  writer.add_bytes(first_field, text.first);
  if (text.second) writer.add_bytes(second_field, *text.second);
  writer.add_packed_uint32(word_ends_field, text.word_ends.begin(), text.word_ends.end());
  if (const std::optional<Tokens>& tokens = text.tokens) {
    writer.add_bytes(origin_field, tokens->origin);
    writer.add_packed_int32(ids_field, tokens->ids.begin(), tokens->ids.end());
    writer.add_packed_int32(types_field, tokens->type_ids.begin(), tokens->type_ids.end());
  }
  records_.push_back(record);
}

Text StoredTexts::operator[](std::size_t row) const {
  const auto record = records_.copy<std::string>(row);
  Text text;
  for (protozero::pbf_reader reader(record.data(), record.size()); reader.next();) {
    if (reader.tag() == first_field) {
      text.first = reader.get_bytes();
    } else if (reader.tag() == second_field) {
      text.second = reader.get_bytes();
    } else if (reader.tag() == word_ends_field) {
      const auto ends = reader.get_packed_uint32();
      text.word_ends.assign(ends.begin(), ends.end());
    } else if (reader.tag() == origin_field) {
      text.tokens = Tokens{.origin = reader.get_bytes()};
    } else if (text.tokens) {
      std::vector<std::int32_t>& list = reader.tag() == ids_field ? text.tokens->ids : text.tokens->type_ids;
      const auto numbers = reader.get_packed_int32();
      list.assign(numbers.begin(), numbers.end());
    }
  }
  return text;
}

StoredTexts StoredTexts::subset(const RowList& rows) const {
  StoredTexts part;
  part.records_ = records_.subset(rows);
  return part;
}

}  // namespace tamis::data

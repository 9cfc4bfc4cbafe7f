// Reads protobuf messages by field number. A field of another wire type is damage, as is a message cut short.
#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "base/errors.hpp"

namespace tamis {

class ProtoMessage {
 public:
  ProtoMessage(std::string_view bytes, const std::string& where) : where_(&where) {
    using protozero::pbf_wire_type;
    try {
      for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
        Field& field =
            fields_.emplace_back(Field{reader.tag(), reader.wire_type() == pbf_wire_type::length_delimited});
        if (field.is_bytes) {
          const protozero::data_view view = reader.get_view();
          field.bytes = {view.data(), view.size()};
        } else if (reader.wire_type() == pbf_wire_type::fixed32) {
          field.value = reader.get_fixed32();
        } else {
          field.value =
              reader.wire_type() == pbf_wire_type::varint ? reader.get_int64() : reader.get_sfixed64();
        }
      }
    } catch (const protozero::exception&) {
      refuse_damaged(where, "a message is malformed");
    }
  }

  // Repeated numbers must not be packed.
  std::vector<std::int64_t> integers(std::uint32_t number) const { return all(number, false, &Field::value); }
  std::vector<std::string_view> texts(std::uint32_t number) const { return all(number, true, &Field::bytes); }

  // Zero or empty if absent.
  std::int64_t integer(std::uint32_t number) const { return last(integers(number)); }
  std::string_view text(std::uint32_t number) const { return last(texts(number)); }
  ProtoMessage message(std::uint32_t number) const { return {text(number), *where_}; }

  std::vector<ProtoMessage> messages(std::uint32_t number) const {
    std::vector<ProtoMessage> result;
    for (const std::string_view bytes : texts(number)) result.emplace_back(bytes, *where_);
    return result;
  }

 private:
  struct Field {
    std::uint32_t number;
    bool is_bytes;
    std::int64_t value = 0;
    std::string_view bytes;
  };

  template <class T>
  std::vector<T> all(std::uint32_t number, bool is_bytes, T Field::*member) const {
    std::vector<T> result;
    for (const Field& field : fields_) {
      if (field.number != number) continue;
      if (field.is_bytes != is_bytes) refuse_damaged(*where_, "a field has the wrong type");
      result.push_back(field.*member);
    }
    return result;
  }

  template <class T>
  static T last(const std::vector<T>& values) {
    return values.empty() ? T{} : values.back();
  }

  std::vector<Field> fields_;
  const std::string* where_;
};

}  // namespace tamis

#include "data/workers/arrow_cells.hpp"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/float16.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>
#include <arrow/util/utf8.h>

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "data/workers/arrow_worker.hpp"

namespace tamis::data {
namespace {

using Id = arrow::Type;

// A cell, or an item of one.
struct Value {
  enum class Kind { null, bare, string, binary, nested } kind = Kind::null;
  std::string text;
};

ClassLabels labels_of_feature(const nlohmann::json& feature, int depth) {  // NOLINT(misc-no-recursion)
  ClassLabels labels;
  if (depth > 64) return labels;
  // Each is a list, in one release or another.
  if (feature.is_array() && feature.size() == 1) return labels_of_feature(feature[0], depth + 1);
  if (!feature.is_object()) return labels;
  if (!feature.contains("_type")) {
    for (const auto& [name, field] : feature.items())
      labels.fields[name] = labels_of_feature(field, depth + 1);
  } else if (feature.contains("feature")) {
    return labels_of_feature(feature["feature"], depth + 1);
  } else if (feature["_type"] == "ClassLabel" && feature.contains("names") && feature["names"].is_array()) {
    for (const nlohmann::json& name : feature["names"])
      labels.names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  }
  return labels;
}

template <class Number>
Value real_value(Number number) {
  if (std::isnan(number)) return {};
  std::array<char, 64> text{};
  // pandas turns whole numbers into floats once one is missing, and a label or an id must not become 1e+06.
  const bool whole = std::abs(number) < 1e21 && number == std::trunc(number);
  const char* end = whole ? std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr
                          : std::to_chars(text.begin(), text.end(), number).ptr;
  return {std::isinf(number) ? Value::Kind::string : Value::Kind::bare, {text.cbegin(), end}};
}

template <class Array>
Value integer_value(const arrow::Array& array, std::int64_t row, const ClassLabels& labels) {
  const auto number = static_cast<const Array&>(array).Value(row);
  if (labels.names.empty()) return {Value::Kind::bare, std::to_string(number)};
  if (std::cmp_equal(number, -1)) return {};
  if (std::cmp_less(number, 0) || std::cmp_greater_equal(number, labels.names.size())) {
    throw Refusal("it has the class id " + std::to_string(number) + ", but its metadata names " +
                  std::to_string(labels.names.size()) + " classes; cast the column, and save it again");
  }
  return {Value::Kind::string, labels.names[number]};
}

template <class Array>
std::string_view view_of(const arrow::Array& array, std::int64_t row) {
  return static_cast<const Array&>(array).GetView(row);
}

// Older writers do not mark their strings as such.
Value bytes_value(std::string_view bytes) {
  if (arrow::util::ValidateUTF8(bytes)) return {Value::Kind::string, std::string(bytes)};
  return {Value::Kind::binary, arrow::HexEncode(bytes)};
}

// A date, a time or a decimal, as Arrow prints it, but with no fraction of a second that is zero.
Value printed_value(const arrow::Array& array, std::int64_t row) {
  std::string text = value_of(array.GetScalar(row))->ToString();
  const std::size_t point = text.find('.');
  if (arrow::is_temporal(array.type_id()) && point != std::string::npos) {
    const std::size_t end = std::min(text.find_first_not_of('0', point + 1), text.size());
    if (end == text.size() || text[end] == 'Z') text.erase(point, end - point);
  }
  return {arrow::is_decimal(array.type_id()) ? Value::Kind::bare : Value::Kind::string, text};
}

// As in the cells of a JSON file, only quotes and backslashes are escaped.
void append_item(std::string& json, const Value& item) {
  if (item.kind == Value::Kind::null) {
    json += "null";
  } else if (item.kind == Value::Kind::bare || item.kind == Value::Kind::nested) {
    json += item.text;
  } else {
    json += '"';
    for (const char c : item.text) json.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
    json += '"';
  }
}

void append_member(std::string& json, const std::string& key, const Value& item) {
  if (json.size() > 1) json += ',';
  append_item(json, {Value::Kind::string, key});
  append_item(json += ':', item);
}

// NOLINTBEGIN(misc-no-recursion)
Value value_at(const arrow::Array& array, std::int64_t row, const ClassLabels& labels);

template <class Array>
Value list_value(const arrow::Array& array, std::int64_t row, const ClassLabels& labels) {
  const auto& lists = static_cast<const Array&>(array);
  std::string json = "[";
  for (std::int64_t i = 0; i < lists.value_length(row); ++i)
    append_item(json.append(i > 0 ? "," : ""),
                value_at(*lists.values(), lists.value_offset(row) + i, labels));
  return {Value::Kind::nested, json + ']'};
}

Value struct_value(const arrow::StructArray& array, std::int64_t row, const ClassLabels& labels) {
  std::string json = "{";
  for (int i = 0; i < array.num_fields(); ++i) {
    const std::string& name = array.type()->field(i)->name();
    append_member(json, name, value_at(*array.field(i), row, labels.of(name)));
  }
  return {Value::Kind::nested, json + '}'};
}

Value map_value(const arrow::MapArray& array, std::int64_t row) {
  std::string json = "{";
  for (std::int64_t i = array.value_offset(row); i < array.value_offset(row + 1); ++i)
    append_member(json, value_at(*array.keys(), i, {}).text, value_at(*array.items(), i, {}));
  return {Value::Kind::nested, json + '}'};
}

Value value_at(const arrow::Array& array, std::int64_t row, const ClassLabels& labels) {
  if (array.IsNull(row)) return {};
  // clang-format off
  switch (array.type_id()) {
    case Id::BOOL:
      return {Value::Kind::bare, static_cast<const arrow::BooleanArray&>(array).Value(row) ? "true" : "false"};
    case Id::INT8: return integer_value<arrow::Int8Array>(array, row, labels);
    case Id::INT16: return integer_value<arrow::Int16Array>(array, row, labels);
    case Id::INT32: return integer_value<arrow::Int32Array>(array, row, labels);
    case Id::INT64: return integer_value<arrow::Int64Array>(array, row, labels);
    case Id::UINT8: return integer_value<arrow::UInt8Array>(array, row, labels);
    case Id::UINT16: return integer_value<arrow::UInt16Array>(array, row, labels);
    case Id::UINT32: return integer_value<arrow::UInt32Array>(array, row, labels);
    case Id::UINT64: return integer_value<arrow::UInt64Array>(array, row, labels);
    case Id::HALF_FLOAT:
      return real_value(
          arrow::util::Float16::FromBits(static_cast<const arrow::HalfFloatArray&>(array).Value(row)).ToFloat());
    case Id::FLOAT: return real_value(static_cast<const arrow::FloatArray&>(array).Value(row));
    case Id::DOUBLE: return real_value(static_cast<const arrow::DoubleArray&>(array).Value(row));
    case Id::STRING: case Id::BINARY: return bytes_value(view_of<arrow::BinaryArray>(array, row));
    case Id::LARGE_STRING: case Id::LARGE_BINARY: return bytes_value(view_of<arrow::LargeBinaryArray>(array, row));
    case Id::STRING_VIEW: case Id::BINARY_VIEW: return bytes_value(view_of<arrow::BinaryViewArray>(array, row));
    case Id::FIXED_SIZE_BINARY:
      return {Value::Kind::binary, arrow::HexEncode(view_of<arrow::FixedSizeBinaryArray>(array, row))};
    case Id::LIST: return list_value<arrow::ListArray>(array, row, labels);
    case Id::LARGE_LIST: return list_value<arrow::LargeListArray>(array, row, labels);
    case Id::LIST_VIEW: return list_value<arrow::ListViewArray>(array, row, labels);
    case Id::LARGE_LIST_VIEW: return list_value<arrow::LargeListViewArray>(array, row, labels);
    case Id::FIXED_SIZE_LIST: return list_value<arrow::FixedSizeListArray>(array, row, labels);
    case Id::STRUCT: return struct_value(static_cast<const arrow::StructArray&>(array), row, labels);
    case Id::MAP: return map_value(static_cast<const arrow::MapArray&>(array), row);
    case Id::EXTENSION: return value_at(*static_cast<const arrow::ExtensionArray&>(array).storage(), row, labels);
    // clang-format on
    case Id::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
      return value_at(*coded.dictionary(), coded.GetValueIndex(row), labels);
    }
    case Id::RUN_END_ENCODED: {
      const auto& runs = static_cast<const arrow::RunEndEncodedArray&>(array);
      const auto one = std::static_pointer_cast<arrow::RunEndEncodedArray>(runs.Slice(row, 1));
      return value_at(*runs.values(), one->FindPhysicalOffset(), labels);
    }
    default:
      return printed_value(array, row);
  }
}
// NOLINTEND(misc-no-recursion)

}  // namespace

const ClassLabels& ClassLabels::of(const std::string& field) const {
  static const ClassLabels none;
  const auto found = fields.find(field);
  return found == fields.end() ? none : found->second;
}

ClassLabels class_labels_in(const arrow::Schema& schema) {
  if (!schema.HasMetadata()) return {};
  const auto metadata = nlohmann::json::parse(schema.metadata()->Get("huggingface").ValueOr(""), nullptr,
                                              /*allow_exceptions=*/false);
  const nlohmann::json::json_pointer features("/info/features");
  return metadata.contains(features) ? labels_of_feature(metadata[features], 0) : ClassLabels();
}

CellType cell_type_of(const arrow::DataType& type) {
  if (type.id() == Id::BOOL) return CellType::boolean;
  if (type.id() == Id::INT32) return CellType::int32;
  if (type.id() == Id::UINT64) return CellType::uint64;
  if (type.id() == Id::DOUBLE) return CellType::float64;
  if (arrow::is_integer(type.id())) return CellType::int64;
  return arrow::is_floating(type.id()) ? CellType::float32 : CellType::text;
}

Frame cell_of(const arrow::Array& array, std::int64_t row, const ClassLabels& labels) {
  Value value = value_at(array, row, labels);
  return {value.kind == Value::Kind::nested   ? Tag::nested
          : value.kind == Value::Kind::binary ? Tag::binary
                                              : Tag::value,
          std::move(value.text)};
}

}  // namespace tamis::data

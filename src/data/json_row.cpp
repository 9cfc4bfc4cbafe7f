#include "data/json_row.hpp"

#include <simdjson.h>

#include <utility>

#include "base/errors.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

namespace ondemand = simdjson::ondemand;

// Numbers keep their spelling, so that a long id passes through whole.
std::string_view scalar_token(ondemand::value value) {
  const std::string_view token = trimmed(value.raw_json_token());
  if (token == "NaN") return "null";  // how Python writes a missing value
  if (!is_one_of(token, "true false null") && !parse_number(token)) {
    throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }
  return token;
}

char first_byte(ondemand::value value) { return *value.raw_json_token().data(); }

void append_json(std::string& cell, ondemand::value value, int depth) {  // NOLINT(misc-no-recursion)
  if (depth > kMaxNesting) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  const char first = first_byte(value);
  const char* comma = "";
  if (first == '[') {
    cell += '[';
    for (ondemand::value item : value.get_array()) {
      cell += std::exchange(comma, ",");
      append_json(cell, item, depth + 1);
    }
    cell += ']';
  } else if (first == '{') {
    cell += '{';
    for (ondemand::field field : value.get_object()) {
      cell += std::exchange(comma, ",");
      append_list_item(cell, field.unescaped_key().value());
      cell += ':';
      append_json(cell, field.value(), depth + 1);
    }
    cell += '}';
  } else if (first == '"') {
    append_list_item(cell, value.get_string().value());
  } else {
    cell += scalar_token(value);
  }
}

JsonField make_field(std::string key, ondemand::value value) {
  const char first = first_byte(value);
  JsonField field{.key = std::move(key), .nested = first == '[' || first == '{'};
  if (field.nested) {
    append_json(field.cell, value, 0);
  } else if (first == '"') {
    field.cell = value.get_string().value();
  } else if (const std::string_view token = scalar_token(value); token != "null") {
    field.cell = token;
  }
  return field;
}

}  // namespace

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

void append_list_item(std::string& cell, std::string_view text) {
  cell += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') cell += '\\';
    cell += c;
  }
  cell += '"';
}

struct JsonRowParser::State {
  ondemand::parser parser;
  std::string padded;
};

JsonRowParser::JsonRowParser() : state_(std::make_unique<State>()) {}
JsonRowParser::~JsonRowParser() = default;

std::string JsonRowParser::parse(std::string_view json, std::vector<JsonField>& fields) {
  fields.clear();
  if (json == "null") {
    fields.push_back({.key = "text"});
    return {};
  }
  state_->padded.assign(json).append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    ondemand::document document =
        state_->parser.iterate(state_->padded.data(), json.size(), state_->padded.size());
    if (json.starts_with('{')) {
      for (ondemand::field field : document.get_object()) {
        std::string key(field.unescaped_key().value());
        fields.push_back(make_field(std::move(key), field.value()));
        if (fields.size() > kMaxColumns) break;
      }
    } else if (json.starts_with('[')) {
      for (ondemand::value item : document.get_array()) {
        fields.push_back(make_field(fmt::format("{}", fields.size() + 1), item));
        if (fields.size() > kMaxColumns) break;
      }
    } else if (json.starts_with('"')) {
      fields.push_back({.key = "text", .cell = std::string(document.get_string().value())});
    } else {
      return fmt::format("{} is not an object, a list or a string", in_quotes(json));
    }
  } catch (const simdjson::simdjson_error& error) {
    switch (error.error()) {
      case simdjson::STRING_ERROR:
        return "a string has a bad escape, or half of a surrogate pair";
      case simdjson::UNESCAPED_CHARS:
        return "a string has a tab or another control character that is not escaped";
      case simdjson::DEPTH_ERROR:
        return fmt::format("it is nested deeper than the limit of {}", kMaxNesting);
      default:
        return "a quote, comma, colon or bracket is missing or out of place";
    }
  }
  return {};
}

}  // namespace tamis::data

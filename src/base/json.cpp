#include "base/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"

namespace tamis {

Json parse_json_object(std::string_view text, const std::string& where) {
  // Copying and printing a value recurse, so depth is bounded before there is a value.
  constexpr int kDeepest = 100;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string && c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    if (depth > kDeepest) refuse("{}: JSON nested more than {} levels deep", where, kDeepest);
  }
  Json value;
  try {
    value = Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte);
    refuse("{}, line {}: not valid JSON; the file is damaged or cut short", where,
           1 + std::count(before.begin(), before.end(), '\n'));
  } catch (const Json::out_of_range&) {
    refuse("{}: holds a number too large to read", where);
  }
  if (!value.is_object()) refuse("{}: expected a JSON object, found {}", where, value.type_name());
  return value;
}

Json read_json_if_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) ? read_json_object(path) : Json::object();
}

Json read_json_object(const fs::path& path) { return parse_json_object(read_file(path), path.string()); }

void write_json(const fs::path& path, const Json& value) {
  write_file(path, value.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n");
}

JsonFields::JsonFields(const Json& object, std::string where) : object_(&object), where_(std::move(where)) {
  if (!object.is_object()) refuse("{}: expected a JSON object, found {}", where_, object.type_name());
}

const Json* JsonFields::find(std::string_view key) const {
  const auto found = object_->find(std::string(key));
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

template <class T>
std::optional<T> JsonFields::typed(std::string_view key, bool (Json::*is_right)() const noexcept,
                                   std::string_view expected) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!(value->*is_right)()) refuse("{}: {} must be {}", where_, in_quotes(key), expected);
  return value->get<T>();
}

std::optional<std::int64_t> JsonFields::integer(std::string_view key) const {
  return typed<std::int64_t>(key, &Json::is_number_integer, "a whole number");
}

std::optional<double> JsonFields::number(std::string_view key) const {
  return typed<double>(key, &Json::is_number, "a number");
}

std::optional<bool> JsonFields::boolean(std::string_view key) const {
  return typed<bool>(key, &Json::is_boolean, "true or false");
}

std::optional<std::string> JsonFields::string(std::string_view key) const {
  return typed<std::string>(key, &Json::is_string, "a string");
}

std::vector<std::string> JsonFields::strings(std::string_view key) const {
  const Json* list = find(key);
  if (list == nullptr) return {};
  if (!list->is_array() ||
      !std::all_of(list->begin(), list->end(), [](const Json& item) { return item.is_string(); })) {
    refuse("{}: {} must be a list of strings", where_, in_quotes(key));
  }
  return list->get<std::vector<std::string>>();
}

}  // namespace tamis

// Settings files in JSON: reading with errors that name the file and the key, and writing.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace tamis {

using Json = nlohmann::json;

// Both refuse anything but a JSON object. `where` names the source in messages.
Json parse_json_object(std::string_view text, const std::string& where);
Json read_json_object(const fs::path& path);
// An empty object if there is no such file.
Json read_json_if_present(const fs::path& path);

void write_json(const fs::path& path, const Json& value);

// Typed access to an object's keys. A null counts as absent; a value of another type is refused.
class JsonFields {
 public:
  JsonFields(const Json& object, std::string where);
  JsonFields(Json&& object, std::string where) = delete;

  const Json* find(std::string_view key) const;
  std::optional<std::int64_t> integer(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<bool> boolean(std::string_view key) const;
  std::optional<std::string> string(std::string_view key) const;
  std::vector<std::string> strings(std::string_view key) const;  // empty if absent

  const Json& object() const { return *object_; }
  const std::string& where() const { return where_; }

 private:
  template <class T>
  std::optional<T> typed(std::string_view key, bool (Json::*is_right)() const noexcept,
                         std::string_view expected) const;

  const Json* object_;
  std::string where_;
};

}  // namespace tamis

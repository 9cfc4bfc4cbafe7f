// What the readers of a tokenizer's JSON settings share.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/errors.hpp"
#include "base/json.hpp"

namespace tamis::text {

[[noreturn]] inline void not_implemented(const JsonFields& fields, std::string_view setting) {
  refuse("{}: {} is not implemented; docs/tokenizers.md lists what is", fields.where(), setting);
}

inline const Json& required(const JsonFields& fields, std::string_view key) {
  const Json* value = fields.find(key);
  if (value == nullptr) refuse("{}: {} is missing; fetch the file again", fields.where(), in_quotes(key));
  return *value;
}

inline std::string required_string(const JsonFields& fields, std::string_view key) {
  required(fields, key);
  return fields.string(key).value_or("");
}

inline const Json& required_list(const JsonFields& fields, std::string_view key) {
  const Json& list = required(fields, key);
  if (!list.is_array()) refuse("{}: {} must be a list", fields.where(), in_quotes(key));
  return list;
}

// The steps of the stage under `key`: none, one, or those of a "Sequence" in its list `list_key`.
inline std::vector<JsonFields> stage_steps(const Json& stages, const std::string& file, std::string_view key,
                                           std::string_view list_key) {
  std::vector<JsonFields> steps;
  std::vector<const Json*> pending;
  if (const Json* stage = JsonFields(stages, file).find(key)) pending.push_back(stage);
  while (!pending.empty()) {
    const JsonFields step(*pending.back(), fmt::format("{}, {}", file, key));
    pending.pop_back();
    if (required_string(step, "type") != "Sequence") {
      steps.push_back(step);
      continue;
    }
    const Json& list = required_list(step, list_key);
    for (std::size_t i = list.size(); i > 0; --i) pending.push_back(&list[i - 1]);
  }
  return steps;
}

}  // namespace tamis::text

// Writes JSON in one pass, on one line, with keys in the order given and floats in their shortest form.
#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tamis/metrics.hpp"
#include "tamis/model.hpp"

namespace tamis::cli {

// A finished JSON value.
class JsonValue {
 public:
  JsonValue() = default;  // null
  // Implicit, so that a field is written as {"name", value}.
  // NOLINTBEGIN(google-explicit-constructor)
  JsonValue(std::string_view text);
  JsonValue(const std::string& text) : JsonValue(std::string_view(text)) {}
  JsonValue(const char* text) : JsonValue(std::string_view(text)) {}
  JsonValue(bool truth) : text_(truth ? "true" : "false") {}
  JsonValue(float number);  // null if it is not finite, as for double
  JsonValue(double number);
  template <std::integral T>
  JsonValue(T number) : text_(std::to_string(number)) {}

  template <class T>
  JsonValue(std::span<const T> items) : text_("[") {
    for (const T& item : items) text_.append(text_.size() > 1 ? "," : "").append(JsonValue(item).text_);
    text_ += ']';
  }
  template <class T>
  JsonValue(const std::vector<T>& items) : JsonValue(std::span<const T>(items)) {}

  JsonValue(const std::vector<std::pair<std::string, JsonValue>>& fields);
  // NOLINTEND(google-explicit-constructor)

  // `json` must be valid, and on one line.
  static JsonValue verbatim(std::string_view json);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

using JsonObject = std::vector<std::pair<std::string, JsonValue>>;

inline std::string json_line(const JsonObject& object) { return JsonValue(object).text() + '\n'; }

// A flat list as a list of lists.
template <class T>
std::vector<JsonValue> in_runs_of(std::size_t size, const std::vector<T>& items) {
  std::vector<JsonValue> runs;
  for (std::size_t start = 0; start < items.size(); start += size)
    runs.emplace_back(std::span(items).subspan(start, size));
  return runs;
}

// What `eval --json` prints.
JsonObject evaluation_json(const Evaluation& evaluation);
JsonObject cascade_json(const CascadeInfo& cascade);
JsonObject abstention_json(const AbstentionInfo& abstention);
// Each by its name, and then their `intervals`.
JsonObject scores_json(std::span<const Score> scores);

}  // namespace tamis::cli

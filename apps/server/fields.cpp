#include "server/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tamis::server {
namespace {

constexpr auto kProtocolFields = std::to_array<std::string_view>(
    {"top_k", "function_to_apply", "return_all_scores", "max_length", "truncation", "stride", "text_pair",
     "candidate_labels", "hypothesis_template", "multi_label", "multi_class", "aggregation_strategy",
     "ignore_labels", "normalize", "dimensions", "prompt_name", "add_special_tokens"});

// They say how transformers is to do the work, and no answer depends on them.
constexpr auto kHarmlessParameters =
    std::to_array<std::string_view>({"padding", "batch_size", "num_workers", "use_cache", "wait_for_model"});

// Depth and size are checked as the parser goes, so a body past either costs little.
Json parse_body(std::string_view body, std::int64_t most_values, const Refusal& too_many) {
  constexpr int kDeepest = 16;
  std::int64_t events_left = 1024 + most_values;
  const auto check = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepest)
      throw Refusal(kMalformed, fmt::format("the body is nested more than {} levels deep", kDeepest));
    if (--events_left < 0) throw Refusal(too_many);
    return true;
  };
  try {
    return Json::parse(body, check);
  } catch (const Json::exception& error) {
    // The parser's message begins with a code, and may go on to quote any amount of the body.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    throw Refusal(kMalformed,
                  fmt::format(R"(the body must be JSON in UTF-8, such as {{"inputs": "a text"}}: {})",
                              cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 200))));
  }
}

}  // namespace

const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

void refuse_field(std::string_view key, std::string_view expected) {
  throw Refusal(kInvalid, fmt::format("`{}` must be {}", key, expected));
}

Fields::Fields(std::string_view body, std::int64_t most_values, const Refusal& too_many)
    : body_(parse_body(body, most_values, too_many)) {
  const Json* parameters = member(body_, "parameters");
  if (parameters != nullptr && !parameters->is_object()) refuse_field("parameters", "an object");
}

const Json* Fields::find(const char* key) {
  read_.insert(key);
  return peek(key);
}

const Json* Fields::peek(const char* key) const {
  const Json* parameters = member(body_, "parameters");
  const Json* inner = parameters != nullptr ? member(*parameters, key) : nullptr;
  const Json* outer = member(body_, key);
  if (inner != nullptr && outer != nullptr && *inner != *outer)
    refuse_field(key, "given once; `parameters` has another value for it");
  return inner != nullptr ? inner : outer;
}

std::optional<bool> Fields::truth(const char* key) {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_boolean()) refuse_field(key, "true or false");
  return value->get<bool>();
}

int Fields::count(const char* key, int most) {
  const Json* value = find(key);
  if (value == nullptr) return 0;
  if (!value->is_number_unsigned() || value->get<double>() < 1 || value->get<double>() > most)
    refuse_field(key, fmt::format("a whole number from 1 to {}", most));
  return value->get<int>();
}

std::string Fields::choice(const char* key, const std::vector<std::string>& choices) {
  const Json* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_string() || std::ranges::count(choices, value->get<std::string>()) == 0)
    refuse_field(key, "one of " + Json(choices).dump(-1, ' ', false, Json::error_handler_t::replace));
  return value->get<std::string>();
}

void Fields::refuse_unread() const {
  const auto check = [&](const Json& object, const auto& matters) {
    for (const auto& [key, value] : object.items()) {
      if (value.is_null() || (key == "normalize" && value == false) || read_.contains(key) || !matters(key))
        continue;
      throw Refusal(kInvalid, fmt::format("`{}` cannot be honoured in this request; /openapi.json lists what "
                                          "each route takes",
                                          key.substr(0, 64)));
    }
  };
  check(body_, [](const std::string& key) { return std::ranges::count(kProtocolFields, key) > 0; });
  if (const Json* parameters = member(body_, "parameters"))
    check(*parameters,
          [](const std::string& key) { return std::ranges::count(kHarmlessParameters, key) == 0; });
}

}  // namespace tamis::server

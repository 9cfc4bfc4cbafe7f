#include "model/config.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"

namespace tamis::model {

Index ConfigReader::size(std::string_view key, Index fallback, Index largest) const {
  const Index value = fields_.integer(key).value_or(fallback);
  if (value < 1 || value > largest) {
    refuse("{}: {} is {}, and must be from 1 to {}", fields_.where(), key, value, largest);
  }
  return value;
}

std::int32_t ConfigReader::token_id(std::string_view key, std::int32_t fallback) const {
  const Index value = fields_.integer(key).value_or(fallback);
  if (value < 0 || value > INT32_MAX / 2)
    refuse("{}: {} is {}, which is no token's id", fields_.where(), key, value);
  return static_cast<std::int32_t>(value);
}

float ConfigReader::fraction(std::string_view key, float fallback) const {
  const double value = fields_.number(key).value_or(fallback);
  if (value < 0 || value >= 1)
    refuse("{}: {} is {}, and must be from 0 to below 1", fields_.where(), key, value);
  return static_cast<float>(value);
}

op::Activation ConfigReader::activation(std::string_view key) const {
  const std::string name = fields_.string(key).value_or("gelu");
  if (name == "gelu" || name == "gelu_python") return op::Activation::gelu;
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh")
    return op::Activation::gelu_tanh;
  if (name == "relu") return op::Activation::relu;
  refuse("{}: {} {} is not implemented; gelu, gelu_new and relu are", fields_.where(), key, in_quotes(name));
}

bool ConfigReader::flag(std::string_view key, bool fallback) const {
  return fields_.boolean(key).value_or(fallback);
}

void ConfigReader::require_off(std::string_view key) const {
  if (flag(key, false)) not_implemented(std::string(key));
}

void ConfigReader::require_value(std::string_view key, std::string_view value) const {
  const auto found = fields_.string(key);
  if (found && *found != value) {
    refuse("{}: {} {} is not implemented; only {} is", fields_.where(), key, in_quotes(*found),
           in_quotes(value));
  }
}

void ConfigReader::require_number(std::string_view key, Index value) const {
  if (const Index found = fields_.integer(key).value_or(value); found != value)
    refuse("{}: {} {} is not implemented; only {} is", fields_.where(), key, found, value);
}

void ConfigReader::not_implemented(const std::string& setting) const {
  refuse("{}: models with {} are not implemented", fields_.where(), setting);
}

void ConfigReader::check(const Config& config) const {
  const std::string& where = fields_.where();
  if (fields_.find("quantization_config") != nullptr) {
    refuse("{}: models with a quantization_config are not implemented; use the model it was made from",
           where);
  }
  if (config.hidden % config.heads != 0) {
    refuse("{}: a hidden size of {} cannot be shared by {} attention heads", where, config.hidden,
           config.heads);
  }
  if (config.padding_id >= config.vocabulary) {
    refuse("{}: pad_token_id {} is outside the vocabulary of {}", where, config.padding_id,
           config.vocabulary);
  }
  if (config.length_limit() < 3) refuse("{}: {} positions leave no room for a text", where, config.positions);
}

}  // namespace tamis::model

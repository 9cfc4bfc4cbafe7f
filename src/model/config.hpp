// What config.json says of an encoder, in the same terms for every family.
#pragma once

#include <cstdint>
#include <string_view>

#include "backend/operations.hpp"

namespace tamis {
class JsonFields;
}

namespace tamis::model {

struct Config {
  Index layers = 0;
  Index hidden = 0;
  Index heads = 0;
  Index intermediate = 0;
  Index vocabulary = 0;
  Index positions = 0;
  Index token_types = 0;                  // 0 if the family has none
  std::int32_t padding_id = -1;           // -1 if there is none
  bool positions_follow_padding = false;  // RoBERTa counts them from padding_id + 1
  float epsilon = 0;
  op::Activation activation = op::Activation::gelu;
  float dropout = 0;
  float attention_dropout = 0;
  float head_dropout = 0;
  float initial_deviation = 0;  // of a new head's weights

  Index length_limit() const { return positions - (positions_follow_padding ? padding_id + 1 : 0); }
};

// Reads config.json's values, refusing those that are out of range or not implemented. A missing key has the
// value that transformers gives it.
class ConfigReader {
 public:
  explicit ConfigReader(const JsonFields& fields) : fields_(fields) {}

  Index size(std::string_view key, Index fallback, Index largest = Index{1} << 16U) const;
  std::int32_t token_id(std::string_view key, std::int32_t fallback) const;
  float fraction(std::string_view key, float fallback) const;
  op::Activation activation(std::string_view key) const;

  // For settings of which only one value is implemented.
  void require_off(std::string_view key) const;
  void require_value(std::string_view key, std::string_view value) const;

  // Refuses values that contradict each other.
  void check(const Config& config) const;

 private:
  const JsonFields& fields_;
};

}  // namespace tamis::model

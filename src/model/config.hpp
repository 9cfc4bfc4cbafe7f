// What config.json says of an encoder, in the same terms for every family.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/operations.hpp"

namespace tamis {
class JsonFields;
}

namespace tamis::model {

// A layer with rotary positions.
struct RotaryLayer {
  float base = 0;
  Index window = op::Attention::kNoWindow;
};

// DeBERTa's table of relative positions.
struct RelativeTable {
  Index buckets = 0;   // on each side; 0 if each distance has its own
  Index farthest = 0;  // the distance at which they end
  bool normalized = false;
};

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

  // What only some families have.
  Index embedding_width = 0;  // 0 if it is `hidden`
  bool absolute_positions = true;
  std::vector<RotaryLayer> rotary_layers;
  RelativeTable relative_table;
  bool gated = false;  // the feed-forward part expands to twice `intermediate`
  bool attention_bias = true;
  bool feed_forward_bias = true;
  bool norm_bias = true;
  std::optional<float> embedding_dropout;  // if it is not `dropout`
  // Of the family's own head, where its layout leaves them open.
  bool head_takes_mean = false;
  bool head_dense_bias = true;
  std::optional<op::Activation> head_activation;
  std::optional<float> head_input_dropout;  // if it is not `head_dropout`
  std::optional<float> token_head_dropout;  // the same

  void set_dropout(float rate) {
    dropout = attention_dropout = rate;
    embedding_dropout.reset();
  }
  // Columns of the feed-forward part's weights, for each of `hidden`; and values that it keeps for each
  // token.
  Index feed_forward_width() const { return (gated ? 3 : 2) * intermediate; }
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
  bool flag(std::string_view key, bool fallback) const;
  const JsonFields& fields() const { return fields_; }

  // For settings of which only one value is implemented.
  void require_off(std::string_view key) const;
  void require_value(std::string_view key, std::string_view value) const;
  void require_number(std::string_view key, Index value) const;
  // `setting` is a key, with its value if it has one.
  [[noreturn]] void not_implemented(const std::string& setting) const;

  // Refuses values that contradict each other.
  void check(const Config& config) const;

 private:
  const JsonFields& fields_;
};

}  // namespace tamis::model

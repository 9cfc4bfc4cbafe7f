// A model's token ids, back to text.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "tamis/model.hpp"

namespace tamis {

// Immutable: copies share one vocabulary, and any number of threads may call it.
class Decoder {
 public:
  // Reads the vocabulary in the model's folder; of a cascade, the large model's.
  explicit Decoder(const ModelInfo& model);

  // What normalizing took from a text, such as its capitals, stays lost. An id of no token is refused.
  std::string decode(std::span<const std::int32_t> ids, bool special_tokens = false) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tamis

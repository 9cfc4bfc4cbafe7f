// Token ids back to text, by the "decoder" stage of a model's tokenizer.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "text/definition.hpp"

namespace tamis::text {

// Immutable: any number of threads may call it at once.
class Decoder {
 public:
  explicit Decoder(Definition definition);

  // Valid UTF-8. Refuses an id that stands for no token, and a stage that is not implemented: few callers
  // decode, so that must not keep the model from loading.
  std::string decode(std::span<const std::int32_t> ids, bool special_tokens) const;

 private:
  Definition definition_;
};

}  // namespace tamis::text

// The tokens that a call's texts come to, under its own rules for long ones.
#pragma once

#include "server/call.hpp"
#include "tamis/tokenizer.hpp"

namespace tamis::server {

struct Fitted {
  std::vector<int> tokens;  // that the model will read of each text
  int truncated = 0;        // texts of which it will read only a part
};

// A text that the call cuts otherwise than the model would is replaced by its tokens. Throws Refusal.
Fitted fit_texts(Call& call, const Tokenizer& tokenizer, const Model& model, const Settings& limits);

}  // namespace tamis::server

// What a request's body asks for, and the tokens that this comes to.
#pragma once

#include <string_view>
#include <vector>

#include "server/settings.hpp"
#include "tamis/model.hpp"
#include "tamis/tokenizer.hpp"

namespace tamis::server {

// The protocols differ: ["a", "b"] is two texts to `list`, and one pair to the others.
enum class CallKind { predict, explain, list };

enum class Scores { own, logits, sigmoid, softmax };

struct Call {
  std::vector<Text> texts;
  bool batch = false;  // the reply is a list, with an item for each text
  bool truncate = true;
  bool keep_end = false;  // of a text that is too long, whatever the model's policy
  Scores scores = Scores::own;
  int top_k = 0;  // 0: every label
  bool special_tokens = true;
  ExplainOptions explain;
  std::shared_ptr<const ZeroShotOptions> zero_shot;  // the request's own classes, if it has any
};

struct Fitted {
  std::vector<int> tokens;  // that the model will read of each text
  int truncated = 0;        // texts of which it will read only a part
};

// Both throw Refusal.

Call read_call(std::string_view body, CallKind kind, const ModelInfo& model, const Settings& limits);

// Applies the call's own rules for long texts.
Fitted fit_texts(Call& call, const Tokenizer& tokenizer, const ModelInfo& model, const Settings& limits);

}  // namespace tamis::server

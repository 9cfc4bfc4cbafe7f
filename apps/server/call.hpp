// What a request's body asks for.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/message.hpp"
#include "server/settings.hpp"
#include "tamis/model.hpp"

namespace tamis::server {

// Of a request to /tokenize or /decode. A token takes about 70 bytes, so a reply could be 70 times its
// request.
inline constexpr int kMostTokens = 100'000;

// The protocols differ: ["a", "b"] is one pair to the first three, and two texts to the others.
enum class CallKind { predict, invoke, explain, classify, tokenize, embed, openai, similarity, rerank };

enum class Scores { own, logits, sigmoid, softmax };

struct Call {
  CallKind kind{};               // that the body turned out to be
  const char* field = "inputs";  // that holds the texts
  std::vector<Text> texts;
  bool batch = false;  // the reply is a list, with an item for each text
  bool truncate = true;
  bool keep_end = false;  // of a text that is too long, whatever the model's policy
  int max_length = 0;     // tokens kept of each text; 0: as the model has it
  Scores scores = Scores::own;
  int top_k = 0;  // 0: every label
  bool special_tokens = true;
  ExplainOptions explain;
  std::optional<ZeroShotOptions> zero_shot;  // the request's own classes, if it has any
  Prompt prompt;
  std::optional<bool> normalize;  // unset: as the model's modules have it
  int dimensions = 0;             // kept of each vector; 0: all
  bool base64 = false;
  std::vector<std::string> echoed;   // the texts, if a reply of ranks is to hold them
  std::vector<std::string> ignored;  // the types of entity that the reply leaves out

  bool wants_vectors() const {
    return kind == CallKind::embed || kind == CallKind::openai || kind == CallKind::similarity;
  }
};

// Whether the model is one for embeddings, and for /rerank.
bool embeds(const ModelInfo& model);
bool reranks(const ModelInfo& model);

Refusal too_many_texts(int most_texts);

struct DecodeCall {
  std::vector<std::vector<std::int32_t>> ids;  // of each text
  bool special_tokens = false;
};

// Both throw Refusal, also for a field that could change the answer and is not honoured.
Call read_call(std::string_view body, CallKind kind, const ModelInfo& model, const Settings& limits);
DecodeCall read_decode_call(std::string_view body, const Settings& limits);

}  // namespace tamis::server

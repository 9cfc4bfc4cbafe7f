// The body of each reply.
#pragma once

#include <span>
#include <string>

#include "server/batcher.hpp"
#include "server/call.hpp"
#include "server/message.hpp"
#include "server/settings.hpp"
#include "tamis/decoder.hpp"
#include "tamis/tokenizer.hpp"

namespace tamis::server {

// As JSON: a list of items that are so already, and a text.
std::string listed(const std::vector<std::string>& items);
std::string json_string(const std::string& text);

std::string answers_body(std::span<const Answer> answers, const Call& call, const ModelInfo& served);

std::string embeddings_body(std::span<const Answer> answers, const Call& call);
std::string openai_body(std::span<const Answer> answers, const Call& call, const std::string& name,
                        int tokens);
// Of each answer to the first.
std::string similarities_body(std::span<const Answer> answers, const Call& call);
std::string ranks_body(std::span<const Answer> answers, const Call& call, const ModelInfo& model);

// Refuses texts with more tokens than a reply may hold.
std::string tokens_body(const Call& call, const Tokenizer& tokenizer);

std::string decoded_body(const DecodeCall& call, const Decoder& decoder);

std::string info_body(const std::string& name, const std::string& precision, int generation,
                      const ModelInfo& model, const Settings& settings);
std::string error_body(const Refusal& refusal);
// The same refusal, as OpenAI's clients can show it.
std::string openai_error_body(const Reply& refused);

// The page at /. It holds nothing of the model, so it needs no API key.
std::string trial_page();

std::string openapi_document();

}  // namespace tamis::server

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

std::string answers_body(std::span<const Answer> answers, const Call& call, const ModelInfo& served);

// Refuses texts with more tokens than a reply may hold.
std::string tokens_body(const Call& call, const Tokenizer& tokenizer);

std::string decoded_body(const DecodeCall& call, const Decoder& decoder);

std::string info_body(const std::string& name, const std::string& precision, int generation,
                      const ModelInfo& model, const Settings& settings);
std::string error_body(const Refusal& refusal);

// The page at /. It holds nothing of the model, so it needs no API key.
std::string trial_page();

std::string openapi_document();

}  // namespace tamis::server

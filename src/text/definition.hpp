// A tokenizer as its files describe it. Every kind of folder is brought to the form of tokenizer.json.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "text/added_tokens.hpp"
#include "text/frame.hpp"
#include "text/pipeline.hpp"
#include "text/tables.hpp"

namespace tamis::text {

struct Definition {
  std::string where;  // the main file, for messages
  Tables tables;
  std::shared_ptr<Json>
      stages;  // "normalizer", "pre_tokenizer", "model" less its tables, "post_processor", "decoder"
  std::map<std::int32_t, AddedToken> added;
  std::map<std::string, std::int32_t, std::less<>> added_ids;
  std::map<std::string, std::string> roles;  // "pad_token" -> "[PAD]"
  std::optional<int> model_max_length;
  bool reads_type_ids = true;  // false for a family that has no such input
  std::string guess;           // what the files left open and was inferred, for the user to hear

  std::int32_t find(std::string_view token) const {
    const auto found = added_ids.find(token);
    return found == added_ids.end() ? tables.vocabulary.find(token) : found->second;
  }
  bool has(std::int32_t id) const { return tables.vocabulary.has(id) || added.contains(id); }
};

Definition read_definition(const fs::path& folder);

// Both refuse a setting that is not implemented. The pipeline points into `definition`.
Pipeline build_pipeline(const Definition& definition);
Frames build_frames(const Definition& definition, Pipeline& pipeline);

// Writes tokenizer.json and tokenizer_config.json.
void write_definition(const Definition& definition, const Frames& frames, const fs::path& folder);

}  // namespace tamis::text

// When a classifier gives no answer: an object in tamis.json, and a file of the texts that it knows.
#pragma once

#include <memory>

#include "base/json.hpp"
#include "tamis/model.hpp"
#include "vectors/vectors.hpp"

namespace tamis::model {

inline constexpr std::string_view kKnownTextsFile = "tamis-known.safetensors";

struct KnownTexts {
  std::vector<float> centre;  // taken from each text's vector
  Vectors vectors;            // less the centre, and of length 1
};

struct Abstention {
  AbstentionInfo rule;
  std::shared_ptr<const KnownTexts> known;  // null if the rule has no known rows
};

Abstention read_abstention(const JsonFields& rule, const fs::path& folder);

// Writes the file, and returns the object.
Json write_abstention(const Abstention& abstention, const fs::path& folder);

}  // namespace tamis::model

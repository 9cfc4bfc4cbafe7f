// What `eval --against` prints.
#pragma once

#include "json.hpp"

namespace tamis::cli {

JsonObject pairing_json(const PairedEvaluation& paired, const std::string& other);

// Each score of both models with their difference, and the first of the rows where they differ.
std::string pairing_text(const PairedEvaluation& paired, const std::string& model, const std::string& other);

}  // namespace tamis::cli

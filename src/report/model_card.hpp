// A trained model's README.md, as the Hugging Face Hub reads it. It quotes no row and names no path.
#pragma once

#include <string>

#include "model/source.hpp"

namespace tamis::report {

// `recipe` is our own Markdown, which says how the model was trained.
std::string model_card(const model::Source& model, const TrainResult& result, std::string_view recipe);

}  // namespace tamis::report

// Tells English data from the rest, to choose between an English and a multilingual base model.
#pragma once

#include <span>

#include "tamis/text.hpp"

namespace tamis::data {

// False once about one text in twenty is in another language. Reads an even sample, so the cost is bounded.
bool looks_english(std::span<const Text> texts);

}  // namespace tamis::data

// Tells English data from the rest, to choose between an English and a multilingual base model.
#pragma once

#include "data/texts.hpp"

namespace tamis::data {

// False once about one text in twenty is in another language. Reads an even sample, so the cost is bounded.
bool looks_english(const Texts& texts);

}  // namespace tamis::data

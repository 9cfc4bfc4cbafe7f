// A class's name as words that a model can read.
#pragma once

#include <string>
#include <string_view>

namespace tamis::data {

// "card_arrival" is "card arrival", and "CardArrival" is "Card Arrival".
std::string spelled_out(std::string_view name);

// False for a name that says nothing of its rows, such as "3", "B", "LABEL_0", "true" or "other".
bool is_descriptive(std::string_view name);

}  // namespace tamis::data

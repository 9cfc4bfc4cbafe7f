// What the two halves of the released program share.
#pragma once

#include <stdexcept>
#include <string>

#define CHECK(...) \
  if (!(__VA_ARGS__)) throw std::logic_error(std::to_string(__LINE__) + " of " __FILE__ ": " #__VA_ARGS__)

void check_aggregates();

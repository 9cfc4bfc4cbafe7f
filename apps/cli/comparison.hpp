// A model beside the one made from it, as a table and as JSON.
#pragma once

#include "json.hpp"
#include "tamis/compress.hpp"

namespace tamis::cli {

// What the two models are called: headings in the table, and keys in JSON.
struct Sides {
  std::string original;
  std::string compressed;
};

std::string comparison_table(const std::string& title, const Comparison& comparison, const Sides& sides);
JsonObject comparison_json(const Comparison& comparison, const Sides& sides);

}  // namespace tamis::cli

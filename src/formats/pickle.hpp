// Reads a Python pickle as data. Nothing is imported or called: an object is a record of what would have
// been.
#pragma once

#include <deque>
#include <vector>

#include "formats/cursor.hpp"

namespace tamis::formats {

// Values may refer to one another in cycles. Their texts point into the pickle's bytes.
struct Pickled {
  enum class Kind { none, integer, real, text, sequence, dict, global, object, persistent };

  Kind kind = Kind::none;
  std::int64_t integer = 0;  // a bool too; 0 if it takes more than 64 bits
  double real = 0;
  std::string_view text;    // a string or bytes; or the name of a global, or of what an object calls
  std::string_view module;  // of that name
  // A sequence's members, or the keys and values in turn of a dict or of an object that acts as one.
  std::vector<const Pickled*> items;
  const Pickled* arguments = nullptr;  // of an object's call, or a persistent id
  const Pickled* state = nullptr;      // of an object
  std::string_view trailer;            // see Pickle::Trailer

  // A dict's value or an object's attribute, through omegaconf's wrappers too. Null if absent or None.
  const Pickled* find(std::string_view key) const;
};

class Pickle {
 public:
  // For a format that puts bytes of its own after an object: takes them, once the object has its state.
  using Trailer = std::string_view (*)(const Pickled& built, Cursor& input);

  // Reads up to the end of one pickle, where it leaves `input`.
  explicit Pickle(Cursor& input, Trailer trailer = nullptr);
  Pickle(Pickle&&) = default;

  const Pickled& root() const { return *root_; }
  const std::deque<Pickled>& values() const { return values_; }

 private:
  std::deque<Pickled> values_;
  const Pickled* root_;
};

}  // namespace tamis::formats

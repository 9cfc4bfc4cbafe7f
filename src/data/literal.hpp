// A value as JSON, Python, NumPy, R or Postgres prints it in a cell.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tamis::data {

struct Literal {
  enum class Kind {
    word,    // unquoted: a number, null, or a bare name
    string,  // quoted
    list,    // also a tuple, a set or an array
    object,
  };

  Kind kind = Kind::word;
  std::string text;            // of a word, or of a string with its escapes resolved
  std::vector<Literal> items;  // of a list or an object
  std::string key;             // its name in the object that holds it
  std::string_view source;     // a view of the cell

  bool is_nested() const { return kind == Kind::list || kind == Kind::object; }
  bool is_null() const;

  // An object's item, or null.
  const Literal* find(std::string_view name) const;
};

inline bool is_flat_list(const Literal& value) {
  return value.kind == Literal::Kind::list && std::ranges::none_of(value.items, &Literal::is_nested);
}

// Whether the cell opens and closes as a list, an object or a call such as `array(...)` does.
bool is_enclosed(std::string_view cell);

// Nothing unless the cell is enclosed, well formed, and within the limits on nesting and values.
std::optional<Literal> parse_literal(std::string_view cell);

// 1 for `np.int64(1)` or `tensor(1)`, a for `np.str_('a')`, and any other cell as it is.
std::string_view unwrapped(std::string_view cell);

}  // namespace tamis::data

// Cuts JSON into values without parsing them, so that a file of any size is read a value at a time.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/input.hpp"
#include "data/json_row.hpp"

namespace tamis::data {

inline constexpr std::string_view kJsonSpace = " \t\r\n";

// Finds the end of one value in a text that may grow. Whether it is well formed is for the parser to say.
class ValueScanner {
 public:
  // The length of the value that `text` starts with, or nothing if it goes on. Each call's `text` starts with
  // the last one's.
  std::optional<std::size_t> scan(std::string_view text);

  bool is_open() const { return depth_ > 0 || in_string_; }
  bool has_broken_string() const { return broken_; }  // one that is not closed on its line

 private:
  std::size_t at_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
  bool broken_ = false;
};

// Takes values off the front of an input, and refuses what is not JSON with its line.
class JsonCursor {
 public:
  explicit JsonCursor(Input& input) : input_(input) {}

  // Skips white space, and gives the byte after it without taking that.
  std::optional<char> next_byte();
  bool take(char byte);

  // Moves to the next item of the array or object that was opened, or past its `closer` and returns false.
  bool next_item(char closer, bool first);

  // The next value as a row, or as one cell. `take_key` takes the colon too.
  void take_row(std::vector<JsonField>& fields);
  JsonField take_cell();
  std::string take_key();

  // A list or an object goes item by item, and so may be of any size.
  void skip_value();

  [[noreturn]] void refuse_json(std::int64_t line, std::string_view fault) const;

 private:
  std::string_view take_value();

  Input& input_;
  JsonRowParser parser_;
};

}  // namespace tamis::data

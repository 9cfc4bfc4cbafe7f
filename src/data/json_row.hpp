// One JSON value as the cells of a row. The only user of simdjson, which is slow to compile.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tamis::data {

bool is_utf8(std::string_view text);

struct JsonField {
  std::string key;   // an array's items are called by their number, and a bare string "text"
  std::string cell;  // a string's content, a number as it is spelled, nothing for null
  bool nested =
      false;  // a list or an object, and `cell` is its JSON with only quotes and backslashes escaped
};

class JsonRowParser {
 public:
  JsonRowParser();
  JsonRowParser(const JsonRowParser&) = delete;
  JsonRowParser& operator=(const JsonRowParser&) = delete;
  ~JsonRowParser();

  // Fills `fields` and returns nothing, or returns what is wrong with `json`.
  std::string parse(std::string_view json, std::vector<JsonField>& fields);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Appends `text` in double quotes, with a backslash before each quote and backslash: an item of a list cell.
void append_list_item(std::string& cell, std::string_view text);

}  // namespace tamis::data

#include "data/json_scan.hpp"

#include "base/errors.hpp"

namespace tamis::data {

std::optional<std::size_t> ValueScanner::scan(std::string_view text) {
  for (; at_ < text.size(); ++at_) {
    const char c = text[at_];
    if (in_string_) {
      broken_ = c == '\n';
      if (c == '\\') ++at_;
      in_string_ = c != '"';
      if (broken_ || (!in_string_ && depth_ == 0)) return at_ + 1;
    } else if (depth_ == 0 && at_ > 0 &&
               (c == ',' || c == ']' || c == '}' || c == '\n' || c == '\r' || c == ' ' || c == '\t')) {
      return at_;
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if ((c == '}' || c == ']') && --depth_ <= 0) {
      return at_ + 1;
    }
  }
  return std::nullopt;
}

std::optional<char> JsonCursor::next_byte() {
  do {
    input_.take(input_.held().find_first_not_of(kJsonSpace));
    if (!input_.held().empty()) return input_.held().front();
  } while (input_.fill());
  return std::nullopt;
}

bool JsonCursor::take(char byte) {
  if (next_byte() != byte) return false;
  input_.take(1);
  return true;
}

bool JsonCursor::next_item(char closer, bool first) {
  const bool parted = !first && take(',');
  if (!next_byte())
    refuse_json(input_.line(),
                fmt::format("the file ends before its {} is closed", closer == ']' ? "array" : "object"));
  if (take(closer)) return false;
  if (!parted && !first) refuse_json(input_.line(), "a comma is missing between two rows");
  return true;
}

std::string_view JsonCursor::take_value() {
  next_byte();
  ValueScanner scanner;
  std::optional<std::size_t> size;
  while (!(size = scanner.scan(input_.held())) && input_.fill()) {
  }
  if (scanner.has_broken_string()) refuse_json(input_.line(), "a string is not closed on its line");
  if (!size && scanner.is_open()) refuse_json(input_.line(), "the row that starts here is never closed");
  return input_.take(size.value_or(input_.held().size()));
}

void JsonCursor::take_row(std::vector<JsonField>& fields) {
  next_byte();
  const std::int64_t line = input_.line();
  const std::string fault = parser_.parse(take_value(), fields);
  if (!fault.empty()) refuse_json(line, fault);
}

JsonField JsonCursor::take_cell() {
  next_byte();
  const std::int64_t line = input_.line();
  std::vector<JsonField> fields;
  const std::string fault = parser_.parse(fmt::format("[{}]", take_value()), fields);
  if (!fault.empty() || fields.size() != 1) refuse_json(line, fault.empty() ? "a value is missing" : fault);
  return std::move(fields.front());
}

std::string JsonCursor::take_key() {
  if (next_byte() != '"') refuse_json(input_.line(), "a key is not in double quotes");
  std::string key = take_cell().cell;
  if (!take(':')) refuse_json(input_.line(), "a colon is missing after a key");
  return key;
}

void JsonCursor::skip_value() {
  const char closer = take('[') ? ']' : take('{') ? '}' : '\0';
  if (closer == '\0') take_cell();
  for (bool first = true; closer != '\0' && next_item(closer, first); first = false) {
    if (closer == '}') take_key();
    take_value();
  }
}

void JsonCursor::refuse_json(std::int64_t line, std::string_view fault) const {
  refuse("{}: not valid JSON: {}; correct it, or give the file's real @format", input_.where(line), fault);
}

}  // namespace tamis::data

// JSON Lines and JSON arrays. Rows are cut out one by one, so an array of any size takes constant memory.
#include <algorithm>
#include <unordered_map>

#include "base/errors.hpp"
#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

struct JsonRecord {
  std::vector<JsonField> fields;
  std::int64_t line = 0;
};

class JsonTable final : public Table {
 public:
  JsonTable(Input source, bool lines, Observer* listener) : Table(std::move(source), listener) {
    if (next_byte() == '[' && (!lines || byte_after_bracket() == '{')) {
      input().take(1);
      in_array_ = true;
    }
    // The columns are the keys of the first rows, since any one of them may leave a key out.
    constexpr std::size_t kRows = 100;
    constexpr std::size_t kBytes = std::size_t{1} << 20U;
    JsonRecord record;
    while (ahead_.size() < kRows && bytes_read_ < kBytes &&
           (ahead_.empty() || filled_line_ready(kJsonSpace)) && parse_record(record)) {
      const std::size_t known = columns().size();
      for (const JsonField& field : record.fields) {
        if (column_of(field.key) < known) continue;
        by_spelling_.emplace(field.key, columns().size());
        by_key_.emplace(column_key(field.key), columns().size());
        add_column(field.key);
      }
      ahead_.push_back(std::move(record));
    }
  }

 private:
  // Skips white space, and gives the byte after it without taking that.
  std::optional<char> next_byte() {
    do {
      input().take(input().held().find_first_not_of(kJsonSpace));
      if (!input().held().empty()) return input().held().front();
    } while (input().fill());
    return std::nullopt;
  }

  std::optional<char> byte_after_bracket() {
    do {
      const std::size_t at = input().held().find_first_not_of(kJsonSpace, 1);
      if (at != std::string_view::npos) return input().held()[at];
    } while (input().fill());
    return std::nullopt;
  }

  [[noreturn]] void refuse_json(std::int64_t line, std::string_view fault) const {
    refuse("{}: not valid JSON: {}; correct it, or give the file's real @format", where(line), fault);
  }

  // The length of the value at the front of the input. Whether it is well formed is for the parser to say.
  std::size_t measure_value() {
    int depth = 0;
    bool in_string = false;
    std::size_t at = 0;
    do {
      for (const std::string_view text = input().held(); at < text.size(); ++at) {
        const char c = text[at];
        if (in_string) {
          if (c == '\n') refuse_json(input().line(), "a string is not closed on its line");
          if (c == '\\') ++at;
          in_string = c != '"';
          if (!in_string && depth == 0) return at + 1;
        } else if (depth == 0 && at > 0 && (c == ',' || c == ']' || c == '\n' || c == '\r' || c == ' ')) {
          return at;
        } else if (c == '"') {
          in_string = true;
        } else if (c == '{' || c == '[') {
          ++depth;
        } else if ((c == '}' || c == ']') && --depth <= 0) {
          return at + 1;
        }
      }
    } while (input().fill());
    if (depth > 0 || in_string) refuse_json(input().line(), "the row that starts here is never closed");
    return at;
  }

  // Moves to the start of the next row.
  bool find_row() {
    std::optional<char> byte = next_byte();
    const bool parted = byte == ',' && bytes_read_ > 0;
    if (parted) {
      input().take(1);
      byte = next_byte();
    }
    if (!in_array_) return byte.has_value();
    if (!byte) refuse_json(input().line(), "the file ends before its array is closed");
    if (byte != ']') {
      if (!parted && bytes_read_ > 0) refuse_json(input().line(), "a comma is missing between two rows");
      return true;
    }
    input().take(1);
    in_array_ = false;
    if (next_byte()) refuse_json(input().line(), "there is more after the end of the array");
    return false;
  }

  bool parse_record(JsonRecord& record) {
    if (!find_row()) return false;
    record.line = input().line();
    const std::string_view json = input().take(measure_value());
    bytes_read_ += json.size();
    const std::string fault = parser_.parse(json, record.fields);
    if (!fault.empty()) refuse_json(record.line, fault);
    if (record.fields.size() > kMaxColumns) {
      refuse("{}: the row has more columns than the limit of {}; keep those that are needed",
             where(record.line), kMaxColumns);
    }
    return true;
  }

  // Past the last column if there is none.
  std::size_t column_of(const std::string& key) const {
    if (const auto found = by_spelling_.find(key); found != by_spelling_.end()) return found->second;
    const auto found = by_key_.find(column_key(key));
    return found == by_key_.end() ? columns().size() : found->second;
  }

  bool read(Row& row) override {
    JsonRecord record;
    if (!ahead_.empty()) {
      record = std::move(ahead_.front());
      ahead_.pop_front();
    } else if (!parse_record(record)) {
      return false;
    }
    row = {.cells = std::vector<std::string>(columns().size()), .line = record.line};
    std::vector<bool> present(columns().size());
    for (JsonField& field : record.fields) {
      const std::size_t column = column_of(field.key);
      if (column == present.size()) continue;
      if (present[column])
        refuse("{}: the row has the key {} twice; keep one", where(row.line), in_quotes(field.key));
      present[column] = true;
      row.cells[column] = std::move(field.cell);
      if (field.nested) row.nested.push_back(column);
    }
    for (std::size_t column = 0; column < present.size(); ++column) {
      if (!present[column]) row.missing.push_back(column);
    }
    return true;
  }

  void finish(Row& row) override {
    for (const std::size_t column : text_columns()) {
      if (std::ranges::binary_search(row.missing, column)) {
        refuse("{}: the row has no key {}; add it, with \"\" for an empty text", where(row.line),
               in_quotes(columns()[column]));
      }
      if (std::ranges::find(row.nested, column) != row.nested.end()) {
        refuse(
            "{}: {} holds a list or an object, not a text; save the rows as one array of objects, or as one "
            "object a line",
            where(row.line), in_quotes(columns()[column]));
      }
    }
  }

  bool row_ready() override { return !ahead_.empty() || filled_line_ready(kJsonSpace); }

  JsonRowParser parser_;
  bool in_array_ = false;
  std::size_t bytes_read_ = 0;
  std::deque<JsonRecord> ahead_;
  std::unordered_map<std::string, std::size_t> by_spelling_;
  std::unordered_map<std::string, std::size_t> by_key_;
};

}  // namespace

std::unique_ptr<Table> open_json(Input input, bool lines, Observer* observer) {
  return std::make_unique<JsonTable>(std::move(input), lines, observer);
}

}  // namespace tamis::data

#include "data/json_records.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "base/notes.hpp"
#include "data/json_scan.hpp"
#include "data/json_shape.hpp"

namespace tamis::data {
namespace {

constexpr const char* kIndexKey = "index";

class CursorRecords : public JsonRecords {
 protected:
  CursorRecords(Input& source, bool indexed) : input(source), cursor(source), with_index(indexed) {}

  bool take_record(JsonRecord& record) {
    record.line = input.line();
    cursor.take_row(record.fields);
    return true;
  }

  void add_index(JsonRecord& record, std::string index) const {
    if (with_index && std::ranges::count(record.fields, kIndexKey, &JsonField::key) == 0)
      record.fields.push_back({kIndexKey, std::move(index)});
  }

  bool finish(const char* what) {
    if (cursor.next_byte())
      cursor.refuse_json(input.line(), fmt::format("there is more after the end of the {}", what));
    ended = true;
    return false;
  }

  Input& input;
  JsonCursor cursor;
  bool with_index;
  bool first = true;
  bool ended = false;
};

// JSON Lines, or one array.
class RowsInTurn final : public CursorRecords {
 public:
  RowsInTurn(Input& source, bool in_array)
      : CursorRecords(source, false), in_array_(in_array && cursor.take('[')) {}

  bool may_pause() const override { return true; }

  bool next(JsonRecord& record) override {
    if (ended) return false;
    if (in_array_)
      return cursor.next_item(']', std::exchange(first, false)) ? take_record(record) : finish("array");
    if (!std::exchange(first, false)) cursor.take(',');
    return cursor.next_byte() && take_record(record);
  }

 private:
  bool in_array_;
};

class WrappedRows final : public CursorRecords {
 public:
  WrappedRows(Input& source, JsonShape shape, bool indexed)
      : CursorRecords(source, indexed), shape_(std::move(shape)) {
    cursor.take('{');
    for (bool top = true; cursor.next_item('}', top); top = false) {
      const std::string key = cursor.take_key();
      if (key == shape_.key && cursor.take('[')) return;
      if (key == kIndexKey && with_index && cursor.take('[')) {
        while (cursor.next_item(']', index_.empty())) index_.push_back(cursor.take_cell().cell);
      } else {
        cursor.skip_value();
      }
    }
    finish("object");
  }

  bool next(JsonRecord& record) override {
    if (ended) return false;
    if (!cursor.next_item(']', rows_ == 0)) return skip_rest();
    const bool named = cursor.next_byte() == '[' && !shape_.columns.empty();
    take_record(record);
    if (named && record.fields.size() != shape_.columns.size()) {
      refuse("{}: row {} has {} where \"columns\" has {}; give each row a cell for each",
             input.where(record.line), rows_ + 1, counted(record.fields.size(), "cell"),
             shape_.columns.size());
    }
    for (std::size_t i = 0; named && i < record.fields.size(); ++i) record.fields[i].key = shape_.columns[i];
    if (rows_ == 0) std::ranges::transform(record.fields, std::back_inserter(keys_), &JsonField::key);
    if (rows_ < index_.size()) add_index(record, std::move(index_[rows_]));
    ++rows_;
    return true;
  }

 private:
  // Such as "test" after "train": to read only one of them would be a guess.
  bool skip_rest() {
    while (cursor.next_item('}', false)) {
      const std::string key = cursor.take_key();
      if (!cursor.take('[')) {
        cursor.skip_value();
        continue;
      }
      std::vector<JsonField> fields;
      if (cursor.next_byte() == '{') cursor.take_row(fields);
      const auto is_ours = [&](const JsonField& field) { return std::ranges::count(keys_, field.key) > 0; };
      if (2 * std::ranges::count_if(fields, is_ours) >= std::max<std::ptrdiff_t>(std::ssize(fields), 1)) {
        refuse("{}: both {} and {} hold a list of rows; save each list to its own file", input.name(),
               in_quotes(shape_.key), in_quotes(key));
      }
      for (bool top = fields.empty(); cursor.next_item(']', top); top = false) cursor.skip_value();
    }
    return finish("object");
  }

  JsonShape shape_;
  std::vector<std::string> keys_;  // of the first row
  std::vector<std::string> index_;
  std::size_t rows_ = 0;
};

class RowsByIndex final : public CursorRecords {
 public:
  RowsByIndex(Input& source, bool indexed) : CursorRecords(source, indexed) { cursor.take('{'); }

  bool next(JsonRecord& record) override {
    if (ended) return false;
    if (!cursor.next_item('}', std::exchange(first, false))) return finish("object");
    std::string index = cursor.take_key();
    take_record(record);
    add_index(record, std::move(index));
    return true;
  }
};

// No row is whole before the last column, so all the cells are held.
class RowsByColumn final : public CursorRecords {
 public:
  RowsByColumn(Input& source, bool indexed) : CursorRecords(source, indexed) {
    cursor.take('{');
    RowsOfIndex rows;
    while (cursor.next_item('}', std::exchange(first, false))) read_column(cursor.take_key(), rows);
    finish("object");
    for (const auto& [index, row] : rows) add_index(records_[row], index);
  }

  bool next(JsonRecord& record) override {
    if (records_.empty()) return false;
    record = std::move(records_.front());
    records_.pop_front();
    return true;
  }

 private:
  using RowsOfIndex = std::unordered_map<std::string, std::size_t>;

  void read_column(const std::string& name, RowsOfIndex& rows) {
    const char closer = cursor.take('[') ? ']' : cursor.take('{') ? '}' : '\0';
    const std::size_t before = records_.size();
    std::size_t cells = 0;
    for (; closer != '\0' && cursor.next_item(closer, cells == 0); ++cells) {
      const auto [row, added] =
          rows.try_emplace(closer == '}' ? cursor.take_key() : std::to_string(cells), rows.size());
      if (added) records_.push_back({.line = input.line()});
      records_[row->second].fields.emplace_back(cursor.take_cell()).key = name;
    }
    // Only keys could say which rows a shorter column leaves out.
    if (closer == '\0' || (closer == ']' && before > 0 && cells != before)) {
      refuse(
          "{}: the file is read column by column, but {} has {} where those before it have {}; give each row "
          "one",
          input.where(input.line()), in_quotes(name), counted(cells, "cell"), before);
    }
  }

  std::deque<JsonRecord> records_;
};

std::optional<char> byte_after_bracket(Input& input) {
  do {
    const std::size_t at = input.held().find_first_not_of(kJsonSpace, 1);
    if (at != std::string_view::npos) return input.held()[at];
  } while (input.fill());
  return std::nullopt;
}

}  // namespace

std::unique_ptr<JsonRecords> open_json_records(Input& input, bool lines, const TableRequest& request) {
  const std::optional<char> opener = JsonCursor(input).next_byte();
  JsonShape shape = opener == '{' ? find_json_shape(input, request) : JsonShape();
  const bool indexed = std::ranges::count(request.required, kIndexKey) > 0;
  if (shape.kind == JsonShape::Kind::by_index) return std::make_unique<RowsByIndex>(input, indexed);
  if (shape.kind == JsonShape::Kind::by_column) return std::make_unique<RowsByColumn>(input, indexed);
  if (shape.kind == JsonShape::Kind::wrapped) {
    note(request.observer, "{}: the rows are those under {}", input.name(), in_quotes(shape.key));
    return std::make_unique<WrappedRows>(input, std::move(shape), indexed);
  }
  return std::make_unique<RowsInTurn>(input, opener == '[' && (!lines || byte_after_bracket(input) == '{'));
}

}  // namespace tamis::data

// JSON as a table: its rows' keys become columns.
#include <algorithm>
#include <unordered_map>

#include "base/errors.hpp"
#include "data/derived_table.hpp"
#include "data/json_records.hpp"
#include "data/json_scan.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

class JsonTable final : public Table {
 public:
  JsonTable(Input source, bool lines, const TableRequest& request)
      : Table(std::move(source), request.observer), records_(open_json_records(input(), lines, request)) {
    // The columns are the keys of the first rows, since any one of them may leave a key out.
    constexpr std::size_t kRows = 100;
    constexpr std::size_t kBytes = std::size_t{1} << 20U;
    JsonRecord record;
    for (std::size_t bytes = 0; ahead_.size() < kRows && bytes < kBytes &&
                                (ahead_.empty() || record_ready()) && parse_record(record);) {
      const std::size_t known = columns().size();
      for (const JsonField& field : record.fields) {
        bytes += field.key.size() + field.cell.size();
        if (column_of(field.key) < known) continue;
        by_spelling_.emplace(field.key, columns().size());
        by_key_.emplace(column_key(field.key), columns().size());
        add_column(field.key);
      }
      ahead_.push_back(std::move(record));
    }
  }

 private:
  bool record_ready() { return !records_->may_pause() || filled_line_ready(kJsonSpace); }

  bool parse_record(JsonRecord& record) {
    if (!records_->next(record)) return false;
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

  void finish(Row& row) override { check_text_fields(*this, row, text_columns()); }

  bool row_ready() override { return !ahead_.empty() || record_ready(); }

  std::unique_ptr<JsonRecords> records_;
  std::deque<JsonRecord> ahead_;
  std::unordered_map<std::string, std::size_t> by_spelling_;
  std::unordered_map<std::string, std::size_t> by_key_;
};

}  // namespace

std::unique_ptr<Table> open_json(Input input, bool lines, const TableRequest& request) {
  return std::make_unique<JsonTable>(std::move(input), lines, request);
}

}  // namespace tamis::data

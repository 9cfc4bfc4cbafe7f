// Rows that the caller holds in memory.
#include "base/errors.hpp"
#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

class RowsInMemory final : public Table {
 public:
  explicit RowsInMemory(std::shared_ptr<const MemoryTable> rows) : Table(rows->name), rows_(std::move(rows)) {
    for (const MemoryTable::Column& column : rows_->columns) {
      if (!is_utf8(column.name))
        refuse("{}: the name of column {} is not UTF-8", name(), columns().size() + 1);
      add_column(column.name);
      size_ = rows_->columns.front().cells.size();
      if (column.cells.size() != size_) {
        refuse("{}: column {} has {}, but {} has {}; give each one cell a row", name(),
               in_quotes(columns().back()), counted(column.cells.size(), "cell"),
               in_quotes(columns().front()), size_);
      }
    }
  }

 private:
  bool read(Row& row) override {
    if (next_ == size_) return false;
    row = {.line = static_cast<std::int64_t>(next_) + 1};
    std::size_t bytes = 0;
    for (const MemoryTable::Column& column : rows_->columns) {
      const std::string& cell = column.cells[next_];
      bytes += cell.size();
      if (bytes > kMaxRowBytes)
        refuse("{}: the row is longer than the limit of {} MiB; shorten it", where(row.line),
               kMaxRowBytes >> 20U);
      if (!is_utf8(cell)) refuse("{}: column {} is not UTF-8", where(row.line), in_quotes(column.name));
      row.cells.push_back(cell);
    }
    ++next_;
    return true;
  }

  std::shared_ptr<const MemoryTable> rows_;
  std::size_t size_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Table> open_memory(std::shared_ptr<const MemoryTable> rows) {
  return std::make_unique<RowsInMemory>(std::move(rows));
}

}  // namespace tamis::data

#include "model/paged_table.hpp"

#include <sys/mman.h>

#include <memory>

#include "base/errors.hpp"
#include "formats/checkpoint.hpp"

namespace tamis::model {
namespace {

class PagedTable {
 public:
  PagedTable(const formats::Checkpoint& checkpoint, const Matrix& stored)
      : checkpoint_(checkpoint), stored_(stored), present_(stored.rows) {
    void* start = mmap(nullptr, stored.bytes(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) fail("out of memory: no room for the word embeddings");
    // A row must cost its own size, and not a huge page.
    madvise(start, stored.bytes(), MADV_NOHUGEPAGE);
    rows_ = Matrix::over(start, stored.dtype, stored.rows, stored.cols);
  }
  PagedTable(const PagedTable&) = delete;
  PagedTable& operator=(const PagedTable&) = delete;
  ~PagedTable() { munmap(rows_.data, rows_.bytes()); }

  const Matrix& rows() const { return rows_; }

  // It fails for known rows too, so that what a model does never depends on what it was asked before.
  void fetch(std::span<const std::int32_t> ids) {
    checkpoint_.require_unchanged();
    for (const std::int32_t id : ids) {
      if (id < 0 || present_[id]) continue;
      checkpoint_.read(formats::bytes_of(stored_.row_range(id, 1)), rows_.at(id));
      present_[id] = true;
    }
  }

 private:
  const formats::Checkpoint& checkpoint_;
  Matrix stored_;
  Matrix rows_;
  std::vector<bool> present_;
};

}  // namespace

Matrix page_table(TensorEntry& entry) {
  const auto table = std::make_shared<PagedTable>(*entry.checkpoint, entry.stored[0]);
  entry.parameter.fetch_rows = [table](std::span<const std::int32_t> ids) { table->fetch(ids); };
  return table->rows();
}

}  // namespace tamis::model

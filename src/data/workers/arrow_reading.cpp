// Sends the rows of a Parquet file, an Arrow file or an Arrow stream, a batch at a time.
#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/utf8.h>
#include <parquet/arrow/reader.h>
#include <parquet/properties.h>

#include <algorithm>
#include <functional>

#include "data/workers/arrow_cells.hpp"
#include "data/workers/arrow_worker.hpp"

namespace tamis::data {
namespace {

using File = std::shared_ptr<arrow::io::ReadableFile>;
using Batch = std::shared_ptr<arrow::RecordBatch>;

struct Batches {
  std::shared_ptr<arrow::Schema> schema;
  std::function<Batch()> next;  // null at the end
};

Batches parquet_batches(const File& file) {
  // By default a whole row group is read at once, which may be the whole file.
  parquet::ReaderProperties pages;
  pages.enable_buffered_stream();
  pages.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties columns(/*use_threads=*/false);
  columns.set_pre_buffer(false);
  columns.set_batch_size(256);
  parquet::arrow::FileReaderBuilder builder;
  require(builder.Open(file, pages));
  const std::shared_ptr reader = value_of(builder.properties(columns)->Build());
  const std::shared_ptr batches = value_of(reader->GetRecordBatchReader());
  std::shared_ptr<arrow::Schema> schema;
  require(reader->GetSchema(&schema));
  return {schema, [reader, batches, rows = std::int64_t{0}]() mutable {
            Batch batch = value_of(batches->Next());
            rows += batch ? batch->num_rows() : 0;
            if (!batch && rows != reader->parquet_reader()->metadata()->num_rows())
              throw std::runtime_error("it has another number of rows than its footer says");
            return batch;
          }};
}

arrow::ipc::IpcReadOptions on_one_thread() {
  arrow::ipc::IpcReadOptions options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  return options;
}

Batches file_batches(const File& file) {
  const auto reader = value_of(arrow::ipc::RecordBatchFileReader::Open(file, on_one_thread()));
  return {reader->schema(), [reader, next = 0]() mutable {
            return next < reader->num_record_batches() ? value_of(reader->ReadRecordBatch(next++)) : nullptr;
          }};
}

Batches stream_batches(const File& file) {
  using namespace std::string_view_literals;
  constexpr std::string_view kEnd = "\xFF\xFF\xFF\xFF\0\0\0\0"sv;
  const std::int64_t size = value_of(file->GetSize());
  const bool closed = size > 8 && value_of(file->ReadAt(size - 8, 8))->ToString() == kEnd;
  require(file->Seek(0));
  const auto reader = value_of(arrow::ipc::RecordBatchStreamReader::Open(file, on_one_thread()));
  return {reader->schema(), [=] {
            Batch batch = value_of(reader->Next());
            if (batch) return batch;
            if (value_of(file->Tell()) != size) throw std::runtime_error("more follows the stream's end");
            // The format lets a writer leave the mark out.
            if (!closed)
              send_frame(Tag::warning, "the stream has no end mark, so rows may be missing at its end");
            return batch;
          }};
}

struct SentColumn {
  int index = 0;
  const ClassLabels* labels = nullptr;
};

// A column of classes gives their names. Asked for as NAME_id, it also gives their ids.
std::vector<SentColumn> send_columns(const arrow::Schema& schema, const ClassLabels& labels,
                                     std::span<const std::string> asked_for) {
  std::vector<SentColumn> columns;
  const auto add = [&](int index, const std::string& name) {
    const ClassLabels& own = labels.of(name);
    const CellType type = own.names.empty() ? cell_type_of(*schema.field(index)->type()) : CellType::text;
    send_frame(Tag::column, std::to_string(static_cast<int>(type)) + name);
    columns.push_back({index, &own});
  };
  for (int i = 0; i < schema.num_fields(); ++i) add(i, schema.field(i)->name());
  for (int i = 0; i < schema.num_fields(); ++i) {
    const std::string ids = schema.field(i)->name() + "_id";
    if (!columns[i].labels->names.empty() && std::ranges::count(asked_for, ids) > 0 &&
        schema.GetAllFieldIndices(ids).empty())
      add(i, ids);
  }
  send_frame(Tag::end);
  return columns;
}

// For each column or field of classes, its path, and after NULs their names.
void send_class_names(const ClassLabels& labels, const std::string& path) {  // NOLINT(misc-no-recursion)
  std::string item = path;
  for (const std::string& name : labels.names) item.append(1, '\0') += name;
  if (!labels.names.empty()) send_frame(Tag::value, item);
  for (const auto& [name, field] : labels.fields)
    send_class_names(field, std::string(path).append(path.empty() ? "" : ".").append(name));
}

}  // namespace

void read_rows(std::span<const std::string> asked_for) {
  arrow::util::InitializeUTF8();
  const File file = value_of(arrow::io::ReadableFile::Open(kWorkersFile));
  const std::string start = value_of(file->ReadAt(0, 4))->ToString();
  const bool is_parquet = start == "PAR1";
  try {
    const Batches batches = is_parquet        ? parquet_batches(file)
                            : start == "ARRO" ? file_batches(file)
                                              : stream_batches(file);
    const ClassLabels labels = class_labels_in(*batches.schema);
    const std::vector<SentColumn> columns = send_columns(*batches.schema, labels, asked_for);
    send_class_names(labels, "");
    send_frame(Tag::end);
    if (columns.empty()) return;
    while (const Batch batch = batches.next()) {
      require(batch->ValidateFull());
      const std::vector<std::shared_ptr<arrow::Array>>& arrays = batch->columns();
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        for (const SentColumn& column : columns) {
          const Frame cell = cell_of(*arrays[column.index], row, *column.labels);
          send_frame(cell.tag, cell.bytes);
        }
        send_frame(Tag::row);
      }
    }
  } catch (const Refusal&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error((is_parquet ? "as Parquet: " : "as Arrow: ") + std::string(error.what()));
  }
}

}  // namespace tamis::data

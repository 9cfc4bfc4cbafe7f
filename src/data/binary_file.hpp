// A Parquet file, an Arrow file or a workbook, open in the worker that reads it.
#pragma once

#include <string>
#include <vector>

#include "base/file_stamp.hpp"
#include "data/table.hpp"
#include "data/worker.hpp"

namespace tamis::data {

// Parquet, Arrow or xlsx, by a regular file's first bytes or else by its name; or `automatic`.
FileFormat binary_format_of(const fs::path& file);

// The same, of the bytes alone.
FileFormat binary_format_in(std::string_view first_bytes);

struct BinaryRow : Row {
  std::vector<std::pair<std::size_t, std::string>> formulas;  // with no result: the column and the address
  std::vector<std::size_t> binary;                            // cells that are not UTF-8, so in hexadecimal
};

class BinaryFile {
 public:
  // These formats are read from their end, so a pipe or gzip is first copied to a temporary file.
  BinaryFile(const fs::path& file, FileFormat format, const WorkerCommand& command, Observer* observer);

  const std::string& name() const { return name_; }
  Worker& worker() { return worker_; }

  // The frames up to the next end: the columns, or the sheets.
  std::vector<std::string> read_list();

  bool read(BinaryRow& row);

 private:
  std::string name_;
  Observer* observer_;
  FileStamp stamp_;
  Descriptor file_;
  Worker worker_;
  std::int64_t rows_ = 0;
  bool ended_ = false;
};

}  // namespace tamis::data

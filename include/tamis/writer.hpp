// Writes rows as Parquet, in bounded memory.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "tamis/column.hpp"

namespace tamis {

class ParquetWriter {
 public:
  // `descriptor` is an open file or pipe, which stays the caller's. `name` is what messages call it.
  ParquetWriter(int descriptor, std::string name);
  ParquetWriter(ParquetWriter&&) noexcept;
  ParquetWriter& operator=(ParquetWriter&&) noexcept;
  ~ParquetWriter();

  // Once, before any row.
  void begin(std::span<const TypedColumn> columns);

  // One cell a column: a text as it is, and any other value as JSON. An empty cell is null unless it is a
  // text, and a boolean may also be 0 or 1.
  void write(std::span<const std::string> cells);

  // Without this call, the file is not whole.
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tamis

// Writes rows in the format that the name of --out asks for.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "output.hpp"
#include "tamis/writer.hpp"

namespace tamis::cli {

enum class RowFormat { csv, tsv, json_lines, parquet, numpy, terminal, page };

enum class RowShape {
  flat,
  listed,    // flat, and a table even on a terminal
  markable,  // flat, or for a tagger a page
  vectors,   // flat, and all numbers
  nested,    // no table of text can hold it
  pictured,  // nested, but it can also be shown on a terminal or a page
};

// Those past the end of `types` are text.
std::vector<TypedColumn> typed_columns(std::span<const std::string> names, std::span<const CellType> types);

class RowWriter {
 public:
  // Without a name to go by, the format is what suits where the rows go. Refuses one that cannot hold them.
  RowWriter(const std::filesystem::path& out, bool json, RowShape shape);

  RowFormat format() const { return format_; }
  const Output& output() const { return output_; }

  void begin(std::span<const TypedColumn> columns);
  // CSV, TSV and Parquet. For NumPy, the one cell is a row's floats as they lie in memory.
  void write_cells(std::span<const std::string> cells);
  // The other formats.
  void write_text(std::string_view text);

  // Text is held back until this call, or until there is much of it.
  void flush();
  void commit();

 private:
  Output output_;
  RowFormat format_;
  std::optional<ParquetWriter> parquet_;
  std::string held_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

}  // namespace tamis::cli

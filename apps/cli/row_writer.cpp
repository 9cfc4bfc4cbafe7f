#include "row_writer.hpp"

#include <fmt/core.h>

#include <bit>

#include "escape.hpp"
#include "tamis/error.hpp"

namespace tamis::cli {
namespace {

RowFormat choose_format(const std::filesystem::path& out, bool json, bool terminal, RowShape shape) {
  const bool gzip = lower_extension(out) == ".gz";
  const std::string extension = lower_extension(gzip ? out.stem() : out);
  const bool flat = shape != RowShape::nested && shape != RowShape::pictured;
  terminal = terminal && shape != RowShape::listed;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return RowFormat::json_lines;
  if ((shape == RowShape::pictured || shape == RowShape::markable) &&
      (extension == ".html" || extension == ".htm"))
    return RowFormat::page;
  if (extension == ".parquet" || (extension == ".npy" && shape == RowShape::vectors)) {
    if (gzip)
      throw InputError(fmt::format("{}: other programs could not read it; leave out the .gz", out.string()));
    return extension == ".npy" ? RowFormat::numpy : RowFormat::parquet;
  }
  if (extension.empty() || extension == ".txt") {
    if (json || shape == RowShape::nested) return RowFormat::json_lines;
    return terminal || shape == RowShape::pictured ? RowFormat::terminal : RowFormat::csv;
  }
  if (!flat || (extension != ".csv" && extension != ".tsv")) {
    const char* others = shape == RowShape::vectors    ? ", .npy, .csv, .tsv"
                         : flat                        ? ", .csv, .tsv"
                         : shape == RowShape::pictured ? ", .html"
                                                       : "";
    throw InputError(fmt::format(
        "{}: these rows cannot be written as {}; give --out a name that ends in .parquet{} or .jsonl",
        out.string(), extension, others));
  }
  if (terminal) return RowFormat::terminal;
  return extension == ".csv" ? RowFormat::csv : RowFormat::tsv;
}

// Of format 1.0. It is always 128 bytes long, so it can be written again once the rows are counted.
std::string numpy_header(std::size_t rows, std::size_t columns) {
  static_assert(std::endian::native == std::endian::little);
  using namespace std::string_literals;
  const std::string array =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {})}}", rows, columns);
  return "\x93NUMPY\x01\x00\x76\x00"s + fmt::format("{:<117}\n", array);
}

}  // namespace

std::vector<TypedColumn> typed_columns(std::span<const std::string> names, std::span<const CellType> types) {
  std::vector<TypedColumn> columns;
  for (std::size_t i = 0; i < names.size(); ++i)
    columns.push_back({names[i], i < types.size() ? types[i] : CellType::text});
  return columns;
}

RowWriter::RowWriter(const std::filesystem::path& out, bool json, RowShape shape)
    : output_(out), format_(choose_format(out, json, output_.is_terminal(), shape)) {
  if (format_ == RowFormat::parquet) parquet_.emplace(output_.descriptor(), output_.name());
  if (format_ == RowFormat::numpy && !output_.is_file())
    throw InputError(out.string() +
                     ": a .npy file starts with its number of rows, so it cannot go to a pipe");
}

void RowWriter::begin(std::span<const TypedColumn> columns) {
  columns_ = columns.size();
  if (parquet_) parquet_->begin(columns);
  if (format_ == RowFormat::numpy) write_text(numpy_header(0, columns_));
  if (format_ != RowFormat::csv && format_ != RowFormat::tsv) return;
  std::vector<std::string> names;
  for (const TypedColumn& column : columns) names.push_back(column.name);
  write_cells(names);
}

void RowWriter::write_cells(std::span<const std::string> cells) {
  if (parquet_) return parquet_->write(cells);
  if (format_ == RowFormat::numpy) {
    ++rows_;
    return write_text(cells.front());
  }
  const char delimiter = format_ == RowFormat::tsv ? '\t' : ',';
  std::string line;
  for (const std::string& cell : cells) line.append(table_cell(cell, delimiter)).push_back(delimiter);
  line.back() = '\n';
  write_text(line);
}

void RowWriter::write_text(std::string_view text) {
  constexpr std::size_t kMuch = std::size_t{16} << 20U;
  if (held_.append(text).size() > kMuch) flush();
}

void RowWriter::flush() {
  output_.write(held_);
  held_.clear();
}

void RowWriter::commit() {
  flush();
  if (parquet_) parquet_->finish();
  if (format_ == RowFormat::numpy) output_.overwrite_start(numpy_header(rows_, columns_));
  output_.commit();
}

}  // namespace tamis::cli

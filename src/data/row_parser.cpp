#include "data/row_parser.hpp"

#include <csv.h>

#include <new>

#include "data/limits.hpp"

namespace tamis::data {
namespace {

int no_such_byte(unsigned char /*byte*/) { return 0; }

void free_parser(csv_parser* parser) {
  csv_free(parser);
  delete parser;
}

// R leaves a text's own backslashes as they are, so one may stand before the quote that closes the last cell,
// or before a tab.
std::string with_doubled_quotes(std::string_view line) {
  std::string doubled(line);
  for (std::size_t at = 0; (at = doubled.find("\\\"", at)) != std::string::npos; at += 2) {
    if (at + 2 < doubled.size() && doubled[at + 2] != '\t') doubled[at] = '"';
  }
  return doubled;
}

}  // namespace

// Strict, because otherwise libcsv reads on past a stray quote and merges rows.
RowParser::RowParser(Dialect dialect) : dialect_(dialect), parser_(new csv_parser{}, free_parser) {
  csv_init(parser_.get(), CSV_STRICT);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(dialect.separator));
  csv_set_quote(parser_.get(), static_cast<unsigned char>(dialect.quote));
  csv_set_space_func(parser_.get(), no_such_byte);
}

std::size_t RowParser::parse(std::string_view bytes) {
  // libcsv grows its buffer by a fixed step, which would be quadratic in a long cell.
  csv_set_blk_size(parser_.get(), csv_get_buffer_size(parser_.get()) + bytes.size() + 1);
  const auto on_cell = [](void* cell, std::size_t size, void* self) {
    auto& cells = static_cast<RowParser*>(self)->cells_;
    if (cells.size() <= kMaxColumns) cells.emplace_back(static_cast<const char*>(cell), size);
  };
  const auto on_row = [](int /*ending*/, void* self) { static_cast<RowParser*>(self)->row_ended_ = true; };
  const std::size_t used = csv_parse(parser_.get(), bytes.data(), bytes.size(), on_cell, on_row, this);
  if (used < bytes.size() && csv_error(parser_.get()) != CSV_EPARSE) throw std::bad_alloc();
  return used;
}

// Lets through the two breaches of strict CSV that have one reading: a quote inside an unquoted cell, as in
// `a 5" nail`, and spaces after a closing quote.
bool RowParser::parse_piece(std::string_view piece) {
  while (true) {
    piece.remove_prefix(parse(piece));
    if (piece.empty()) return true;
    if (parser_->quoted == 0) {
      csv_set_opts(parser_.get(), 0);
      piece.remove_prefix(parse(piece.substr(0, 1)));
      csv_set_opts(parser_.get(), CSV_STRICT);
      continue;
    }
    const std::size_t next = piece.find_first_not_of(' ');
    if (next == std::string_view::npos) return true;
    if (piece[next] != dialect_.separator) return false;
    piece.remove_prefix(next);
  }
}

RowParser::Result RowParser::split_plain(std::string_view line) {
  while (cells_.size() < kMaxColumns) {
    const std::size_t end = line.find(dialect_.separator);
    cells_.emplace_back(line.substr(0, end));
    if (end == std::string_view::npos) return Result::row;
    line.remove_prefix(end + (dialect_.spaced && line.substr(end + 1).starts_with(' ') ? 2 : 1));
  }
  return Result::many_columns;
}

RowParser::Result RowParser::feed(std::string_view line, std::string_view ending) {
  if (row_ended_) {
    cells_.clear();
    if (line.empty()) return Result::row;
    if (!dialect_.quoting || line.find(dialect_.quote) == std::string_view::npos) return split_plain(line);
  }
  row_ended_ = false;
  const std::string doubled = dialect_.escapes ? with_doubled_quotes(line) : std::string();
  if (dialect_.escapes) line = doubled;
  csv_set_term_func(parser_.get(), no_such_byte);  // Input has said where the line ends
  while (!line.empty()) {
    const std::size_t end = dialect_.spaced ? line.find(dialect_.separator) : std::string_view::npos;
    const std::string_view piece = end == std::string_view::npos ? line : line.substr(0, end + 1);
    const std::size_t cells_before = cells_.size();
    if (!parse_piece(piece)) return Result::stray_quote;
    line.remove_prefix(piece.size());
    if (cells_.size() > cells_before && line.starts_with(' ')) line.remove_prefix(1);
  }
  csv_set_term_func(parser_.get(), nullptr);
  parse(ending.empty() ? "\n" : ending);
  if (cells_.size() > kMaxColumns) return Result::many_columns;
  return row_ended_ ? Result::row : Result::open_quote;
}

}  // namespace tamis::data

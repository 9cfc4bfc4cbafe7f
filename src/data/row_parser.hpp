// Turns the lines of a CSV or TSV file into rows of cells.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace tamis::data {

struct Dialect {
  static constexpr char kOneColumn = '\xFF';  // a separator that UTF-8 never has

  char separator = ',';
  bool quoting = true;  // false: a quote is an ordinary character
  bool spaced = false;  // the space after each separator belongs to it
  char quote = '"';
  bool escapes = false;  // a quote in a cell has a backslash before it, and is not doubled
};

class RowParser {
 public:
  enum class Result {
    row,           // cells() is a whole row; an empty line is a row of no cells
    open_quote,    // the row goes on in the next line
    stray_quote,   // text follows the quote that closes a cell
    many_columns,  // more than kMaxColumns
  };

  explicit RowParser(Dialect dialect);

  // After a fault the parser is of no more use.
  Result feed(std::string_view line, std::string_view ending);

  std::vector<std::string>& cells() { return cells_; }

 private:
  Result split_plain(std::string_view line);
  std::size_t parse(std::string_view bytes);
  bool parse_piece(std::string_view piece);

  Dialect dialect_;
  std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_;
  std::vector<std::string> cells_;
  bool row_ended_ = true;
};

}  // namespace tamis::data

// CSV and TSV files: the header, empty rows, and rows with too few or too many cells.
#include <algorithm>

#include "base/notes.hpp"
#include "data/limits.hpp"
#include "data/spelling.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

bool is_empty_cell(const std::string& cell) { return trimmed(cell).empty(); }

// Rows that had the same thing done to them.
struct RowTally {
  std::size_t count = 0;
  std::int64_t first_line = 0;

  void add(std::int64_t line) {
    if (count++ == 0) first_line = line;
  }
};

class DelimitedTable final : public Table {
 public:
  DelimitedTable(Input source, const Layout& layout, Observer* listener)
      : Table(std::move(source), listener), layout_(layout), parser_(layout.dialect) {
    skip_title();
    Row header;
    if (layout.header && parse_row(header)) header_ = std::move(header.cells);
    if (layout.row_names) {
      header_.emplace(header_.begin());
      note(listener, "{}: the header has no name for the first cell of each row, so that is the row's name",
           name());
    }
    if (layout.single_quotes)
      warn(listener, "{}: single quotes seem to enclose cells; if so, add @quote \"'\"", name());
    if (layout_.columns == 0) layout_.columns = header_.size();
    for (std::size_t i = 0; i < layout_.columns; ++i) add_column(i < header_.size() ? header_[i] : "");
  }

  bool has_decimal_commas() const override { return layout_.dialect.separator == ';'; }

  void report() override {
    const auto tell = [&](RowTally& tally, bool warning, const char* what) {
      if (tally.count == 0) return;
      const MarkedText message = worded("{}: {} ({}, the first at line {})", name(), MarkedText(what),
                                        counted(tally.count, "row"), tally.first_line);
      warning ? warn(observer(), "{}", message) : note(observer(), "{}", message);
      tally = {};
    };
    tell(empty_, false, "skipped empty rows");
    tell(headers_, false, "skipped repeats of the header");
    tell(empty_texts_, false, "the file has one column, so empty lines between its rows are empty texts");
    tell(quoted_, false, "quotes in a TSV file are kept as text; add @format csv if they are CSV quoting");
    tell(spilled_, true, "text that spills into columns with no name was joined up again");
  }

 private:
  void skip_title() {
    std::string title;
    while (input().line() < layout_.first_line) {
      const std::optional<Line> line = input().take_line();
      if (!line) break;
      if (title.empty() && line->text.find_first_not_of(",;\t\" ") != std::string_view::npos)
        title = line->text;
    }
    if (title.empty()) return;
    note(observer(), "{}: the table starts at line {}; skipped the title above it, {}", name(),
         layout_.first_line, in_quotes(title));
  }

  bool parse_row(Row& row) {
    row.line = input().line();
    std::size_t bytes = 0;
    while (const std::optional<Line> line = input().take_line()) {
      bytes += line->bytes();
      if (bytes > kMaxRowBytes) input().refuse_long_row(row.line);
      switch (parser_.feed(line->text, line->ending)) {
        case RowParser::Result::row:
          row.cells.swap(parser_.cells());
          return true;
        case RowParser::Result::open_quote:
          break;
        case RowParser::Result::stray_quote:
          refuse(
              "{}: a quoted cell has a lone quote inside it{}; write each quote in it twice, or use "
              "@quote none, @format tsv or @format lines if quotes are ordinary characters",
              where(row.line), line->number == row.line ? "" : fmt::format(" at line {}", line->number));
        case RowParser::Result::many_columns:
          refuse("{}: the row has more columns than the limit of {}; keep those that are needed",
                 where(row.line), kMaxColumns);
      }
    }
    if (bytes > 0)
      refuse("{}: a quote opens and is never closed; close it, or check that the file is whole",
             where(row.line));
    return false;
  }

  bool repeats_header(const Row& row) const {
    return layout_.columns > 1 &&
           std::ranges::equal(row.cells, std::span(header_).subspan(layout_.row_names ? 1 : 0), {}, trimmed,
                              trimmed);
  }

  bool read(Row& row) override {
    if (layout_.columns == 1 && layout_.columns >= header_.size()) return read_single(row);
    while (parse_row(row)) {
      if (std::ranges::all_of(row.cells, is_empty_cell)) {
        empty_.add(row.line);
      } else if (repeats_header(row)) {
        headers_.add(row.line);
      } else {
        check_width(row);
        return true;
      }
    }
    return false;
  }

  // With one column, an empty line is how a spreadsheet saves an empty text, unless no row follows it.
  bool read_single(Row& row) {
    if (!waiting_) {
      next_empty_line_ = input().line();
      do {
        if (!parse_row(row)) return false;
      } while (row.cells.empty());
      check_width(row);
      waiting_ = std::move(row);
    }
    if (next_empty_line_ < waiting_->line) {
      empty_texts_.add(next_empty_line_);
      row = {.cells = {""}, .line = next_empty_line_++};
    } else {
      row = std::move(*waiting_);
      waiting_.reset();
    }
    return true;
  }

  void check_width(Row& row) const {
    const std::size_t found = row.cells.size();
    while (row.cells.size() > layout_.columns && is_empty_cell(row.cells.back())) row.cells.pop_back();
    if (found >= layout_.columns && row.cells.size() <= std::max(layout_.columns, header_.size())) return;
    const char* advice = found < layout_.columns
                             ? "fill in the missing cells, or quote a text that has a line break"
                             : "quote a text that has the separator in it";
    if (!layout_.dialect.quoting) {
      advice = "a TSV cell cannot hold a tab or a line break; add @format csv if such cells are quoted";
    }
    if (layout_.single_quotes) advice = "add @quote \"'\" if single quotes enclose cells";
    refuse("{}: the row has {} where the {} has {}; {}", where(row.line), counted(found, "cell"),
           layout_.header && !layout_.row_names ? "header" : "first row", layout_.columns,
           MarkedText(advice));
  }

  void finish(Row& row) override {
    const std::size_t last = layout_.columns - 1;
    if (row.cells.size() > layout_.columns) {
      // After any other column, the spill may as well be a note as a sign that the cells have shifted.
      if (std::ranges::find(text_columns(), last) == text_columns().end()) {
        refuse(
            "{}: {} is in a column with no name; name the column, or quote a text that has the separator in "
            "it",
            where(row.line), in_quotes(row.cells.back()));
      }
      for (std::size_t i = last + 1; i < row.cells.size(); ++i) {
        row.cells[last].append(1, layout_.dialect.separator).append(row.cells[i]);
      }
      row.cells.resize(layout_.columns);
      spilled_.add(row.line);
    }
    const auto looks_quoted = [&](std::size_t column) {
      const std::string& cell = row.cells[column];
      return cell.starts_with('"') && cell.ends_with('"') && cell.find("\"\"") != std::string::npos;
    };
    if (!layout_.dialect.quoting && std::ranges::any_of(text_columns(), looks_quoted)) quoted_.add(row.line);
  }

  bool row_ready() override { return waiting_ || filled_line_ready(",;\t\r "); }

  Layout layout_;
  RowParser parser_;
  std::vector<std::string> header_;
  std::optional<Row> waiting_;  // read past a run of empty lines
  std::int64_t next_empty_line_ = 0;
  RowTally empty_;
  RowTally headers_;
  RowTally empty_texts_;
  RowTally quoted_;
  RowTally spilled_;
};

}  // namespace

std::unique_ptr<Table> open_delimited(Input input, const Layout& layout, Observer* observer) {
  return std::make_unique<DelimitedTable>(std::move(input), layout, observer);
}

}  // namespace tamis::data

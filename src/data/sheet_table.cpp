// A workbook's sheet, which gives the rows that it would if it were saved as CSV.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/notes.hpp"
#include "data/binary_file.hpp"
#include "data/sheet_choice.hpp"
#include "data/spelling.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

bool has_value(const std::string& cell) { return !trimmed(cell).empty(); }

// Asks find_layout about these `columns` of the rows, as CSV. `first_line` comes back as an index into
// `rows`.
Layout layout_of(const std::deque<BinaryRow>& rows, const std::vector<std::size_t>& columns,
                 LayoutHints hints) {
  constexpr std::size_t kLongestCell = 4096;
  std::string text = "sep=,\n";
  std::vector<std::int64_t> row_of_line(2);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool gap = i > 0 && rows[i].line > rows[i - 1].line + 1;
    text.append(gap ? 1 : 0, '\n');
    row_of_line.insert(row_of_line.end(), gap ? 2 : 1, static_cast<std::int64_t>(i));
    for (const std::size_t column : columns) {
      text += '"';
      if (column < rows[i].cells.size()) {
        for (const char c : std::string_view(rows[i].cells[column]).substr(0, kLongestCell))
          text += c == '"' || c == '\\' || c == '\r' || c == '\n' ? ' ' : c;
      }
      text += "\",";
    }
    text.back() = '\n';
  }
  const Descriptor memory(memfd_create("sheet", MFD_CLOEXEC));
  if (write(memory.get(), text.data(), text.size()) != std::ssize(text))
    fail("cannot hold a sheet's first rows: {}", system_message());
  Input input(fmt::format("/proc/self/fd/{}", memory.get()), "");
  hints.quote.clear();
  Layout layout = find_layout(input, hints);
  layout.first_line = row_of_line.at(layout.first_line);
  return layout;
}

class SheetTable final : public Table {
 public:
  SheetTable(const fs::path& path, const std::string& sheet, const LayoutHints& hints, Observer* listener)
      : Table(name_of_input(path), listener), file_(path, FileFormat::xlsx, workbook_command(), listener) {
    std::vector<SheetSummary> sheets;
    for (const std::string& frame : file_.read_list()) sheets.emplace_back(frame);
    const std::size_t chosen = choose_sheet(name(), sheets, sheet, hints);
    if (sheets.size() > 1)
      note(listener, "{}: reading the sheet {}; @sheet chooses another", name(),
           in_quotes(sheets[chosen].name));
    std::string choice;
    append_frame(choice, Tag::sheet, std::to_string(chosen));
    file_.worker().send(choice);
    find_table(hints);
  }

  void report() override {
    if (outside_ > 0) {
      note(observer(), "{}: skipped cells beside the table, in columns with no name (the first in row {})",
           name(), std::exchange(outside_, 0));
    }
    if (empty_ > 0) {
      note(observer(), "{}: {} ({})", name(),
           columns().size() == 1 ? "the sheet has one column, so empty rows between its rows are empty texts"
                                 : "skipped empty rows and repeats of the header",
           counted(std::exchange(empty_, 0), "row"));
    }
  }

 private:
  void find_table(const LayoutHints& hints) {
    constexpr std::size_t kRows = 100;
    std::set<std::size_t> filled;
    for (BinaryRow row; ahead_.size() < kRows && file_.read(row); ahead_.push_back(std::move(row))) {
      for (std::size_t column = 0; column < row.cells.size(); ++column) {
        if (has_value(row.cells[column])) filled.insert(column);
      }
    }
    if (filled.empty()) return ahead_.clear();
    const std::vector<std::size_t> used(filled.begin(), filled.end());
    const Layout layout = layout_of(ahead_, used, hints);
    const BinaryRow top = ahead_[layout.first_line];
    if (layout.first_line > 0) {
      const auto title = std::ranges::find_if(ahead_.front().cells, has_value);
      note(observer(), "{}: the table starts at row {}; skipped the title above it, {}", name(), top.line,
           in_quotes(title == ahead_.front().cells.end() ? "" : *title));
    }
    note_header(layout, hints, name(), where(top.line), observer());
    ahead_.erase(ahead_.begin(), ahead_.begin() + layout.first_line + (layout.header ? 1 : 0));
    last_line_ = top.line - (layout.header ? 0 : 1);
    first_column_ = used.front();
    for (std::size_t column = first_column_;
         column <= used.at(std::clamp<std::size_t>(layout.columns, 1, used.size()) - 1); ++column) {
      header_.push_back(layout.header && column < top.cells.size() ? top.cells[column] : "");
      add_column(header_.back());
    }
  }

  // Leaves the next row that has a cell in the table at the front of `ahead_`, cut to the table's columns.
  bool find_row() {
    for (; !front_is_cut_; ahead_.pop_front()) {
      if (ahead_.empty() && !file_.read(ahead_.emplace_back())) {
        ahead_.clear();
        return false;
      }
      BinaryRow& row = ahead_.front();
      const auto all = std::ranges::count_if(row.cells, has_value);
      row.cells.resize(first_column_ + header_.size());
      row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(first_column_));
      const auto inside = std::ranges::count_if(row.cells, has_value);
      if (inside < all && outside_ == 0) outside_ = row.line;
      note_formulas(row);
      front_is_cut_ = inside > 0 && (header_.size() == 1 || row.cells != header_);
      if (front_is_cut_) break;
    }
    return true;
  }

  void note_formulas(const BinaryRow& row) {
    for (const auto& [column, address] : row.formulas) {
      if (column < first_column_ || column >= first_column_ + header_.size()) continue;
      if (!uncomputed_.try_emplace(column - first_column_, address).second) continue;
      warn(observer(),
           "{}: column {} has formulas with no saved result, which are read as empty (the first in {}); open "
           "and save the workbook in a spreadsheet",
           name(), in_quotes(columns()[column - first_column_]), address);
    }
  }

  bool read(Row& row) override {
    if (header_.empty() || !find_row()) {
      finish(row);
      return false;
    }
    const std::int64_t gap = ahead_.front().line - last_line_ - 1;
    if (gap > 0 && header_.size() == 1) {
      ++empty_;
      row = {.cells = {""}, .line = ++last_line_};
      return true;
    }
    empty_ += static_cast<std::size_t>(gap);
    row = {.cells = std::move(ahead_.front().cells), .line = last_line_ = ahead_.front().line};
    ahead_.pop_front();
    front_is_cut_ = false;
    return true;
  }

  void finish(Row& /*row*/) override {
    for (const std::size_t column : text_columns()) {
      const auto formula = uncomputed_.find(column);
      if (formula == uncomputed_.end()) continue;
      refuse(
          "{}: the text in {} is a formula with no saved result; open and save the workbook in a "
          "spreadsheet, "
          "or write the cell as text",
          name(), formula->second);
    }
  }

  BinaryFile file_;
  std::deque<BinaryRow> ahead_;
  bool front_is_cut_ = false;
  std::size_t first_column_ = 0;
  std::vector<std::string> header_;
  std::int64_t last_line_ = 0;
  std::map<std::size_t, std::string> uncomputed_;  // by column, the first such formula's address
  std::int64_t outside_ = 0;
  std::size_t empty_ = 0;
};

}  // namespace

std::unique_ptr<Table> open_sheet(const fs::path& file, const std::string& sheet, const LayoutHints& hints,
                                  Observer* observer) {
  return std::make_unique<SheetTable>(file, sheet, hints, observer);
}

}  // namespace tamis::data

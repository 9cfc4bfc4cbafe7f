// Files with one row a line and no header: plain texts, and fastText's labelled lines.
#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "data/json_row.hpp"
#include "data/spelling.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

class PlainLines final : public Table {
 public:
  explicit PlainLines(Input source) : Table(std::move(source), nullptr) { add_column("text"); }

  bool is_plain_lines() const override { return true; }

 private:
  bool read(Row& row) override {
    const std::optional<Line> line = input().take_line();
    if (!line) return false;
    row.cells.resize(1);
    row.cells[0] = line->text;
    row.line = line->number;
    return true;
  }
};

// A label may stand anywhere in the line. It leaves with the one space or tab that parts it from the text.
std::vector<std::string_view> take_labels(std::string_view line, std::string& text) {
  std::vector<std::string_view> labels;
  std::size_t kept = 0;
  for (std::size_t at = 0; (at = line.find(kFastTextPrefix, at)) != std::string_view::npos;) {
    const std::size_t name = at + kFastTextPrefix.size();
    const std::size_t end = std::min(line.find_first_of(" \t", name), line.size());
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') {
      labels.push_back(line.substr(name, end - name));
      text += line.substr(kept, at - kept);
      if (end == line.size() && !text.empty()) text.pop_back();
      kept = std::min(end + 1, line.size());
    }
    at = end;
  }
  text += line.substr(kept);
  return labels;
}

// fastText ends a label only at a space, so in "__label__a,Some text" the label is "a,Some". A name may have
// such a mark too, but then not in most rows; and after a colon, as in "LOC:city", there are few names.
void refuse_glued_labels(Input& input) {
  constexpr std::size_t kLines = 100;
  constexpr std::size_t kBytes = std::size_t{1} << 20U;
  constexpr std::size_t kManyNames = 60;
  std::size_t lines = 0;
  std::size_t glued = 0;
  std::set<std::string> with_colon;
  std::string example;
  for (std::size_t offset = 0;
       lines < kLines && offset < kBytes && (offset == 0 || input.line_ready(offset));) {
    const std::optional<Line> line = input.peek_line(offset);
    if (!line) break;
    offset += line->bytes();
    std::string text;
    const std::vector<std::string_view> labels = take_labels(line->text, text);
    if (labels.empty()) continue;
    ++lines;
    const std::string_view label = labels.back();
    const bool parted = label.substr(0, label.size() - 1).find_first_of(",;|\"") != std::string_view::npos ||
                        label.find(kFastTextPrefix) != std::string_view::npos;
    const bool colon = label.find(':') != std::string_view::npos;
    if (colon) with_colon.emplace(label);
    glued += parted ? 1 : 0;
    if ((parted || colon) && example.empty()) example = label;
  }
  if (2 * glued <= lines && with_colon.size() < kManyNames) return;
  refuse(
      "{}: no space follows the labels, so {} would be one; put a space after each label, or add @format "
      "fasttext if that is its name",
      input.name(), in_quotes(example));
}

class FastTextLines final : public Table {
 public:
  explicit FastTextLines(Input source) : Table(std::move(source), nullptr) {
    add_column("text");
    add_column("label");
  }

 private:
  bool read(Row& row) override {
    std::optional<Line> line = input().take_line();
    while (line && trimmed(line->text).empty()) line = input().take_line();
    if (!line) return false;
    row.cells.assign(2, {});
    row.line = line->number;
    const std::vector<std::string_view> labels = take_labels(line->text, row.cells[0]);
    std::string& cell = row.cells[1];
    if (labels.size() == 1) cell = labels.front();
    if (labels.size() <= 1) return true;
    for (const std::string_view label : labels) {
      cell += cell.empty() ? '[' : ',';
      append_list_item(cell, label);
    }
    cell += ']';
    return true;
  }

  bool row_ready() override { return filled_line_ready(" \t\r"); }
};

}  // namespace

std::unique_ptr<Table> open_lines(Input input) { return std::make_unique<PlainLines>(std::move(input)); }

std::unique_ptr<Table> open_fasttext(Input input, bool guessed) {
  if (guessed) refuse_glued_labels(input);
  return std::make_unique<FastTextLines>(std::move(input));
}

}  // namespace tamis::data

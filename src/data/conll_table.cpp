// CoNLL: a word and its tags on each line, and an empty line after each sentence.
#include <algorithm>

#include <span>
#include "base/errors.hpp"
#include "data/column_names.hpp"
#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/table_formats.hpp"
#include "data/tag_names.hpp"

namespace tamis::data {
namespace {

using ConllFields = std::vector<std::string>;

constexpr std::string_view kDocumentStart = "-DOCSTART-";

// None for a line that ends a sentence. Tabs part them if the line has any, since a word may then be a space.
ConllFields conll_fields(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  const bool tabs = line.find('\t') != std::string_view::npos;
  ConllFields fields;
  if (line.starts_with(kDocumentStart)) return fields;
  for (const std::string_view field : split_at(line, tabs ? "\t" : " ")) {
    if (fields.empty() ? tabs || !field.empty() : !trimmed(field).empty())
      fields.emplace_back(fields.empty() ? field : trimmed(field));
  }
  return fields;
}

// Of a line before a sentence. "#" also starts real words, but those have a tag, or in IO a type alone.
bool is_conll_remark(std::string_view line, const ConllFields& fields) {
  if (!line.starts_with('#') || std::ranges::any_of(std::span(fields).subspan(1), is_tag))
    return line.starts_with("# ") && line.find(" = ") != std::string_view::npos;
  return (fields[0] == "#" || line.starts_with("# ")) &&
         (fields.size() != 2 || line.find('=') != std::string_view::npos ||
          fields[1].find(' ') != std::string::npos);
}

// CoNLL-2003's chunks, which are not its entities.
bool is_noun_phrase(std::string_view tag) { return is_tag(tag) && parse_tag(tag).type == "NP"; }

bool is_conll_header(const ConllFields& fields) {
  return fields.size() > 1 && is_one_of(column_key(fields[0]), kWordsNames) &&
         is_one_of(column_key(fields.back()), kTaggedNames);
}

struct ConllSample {
  std::vector<ConllFields> lines;
  bool has_gap = false;  // between two lines
  bool has_header = false;

  explicit ConllSample(Input& input) {
    constexpr std::size_t kLines = 300;
    constexpr std::size_t kBytes = std::size_t{1} << 16U;
    bool starts = true;
    bool ended = false;
    for (std::size_t offset = 0;
         lines.size() < kLines && offset < kBytes && (offset == 0 || input.line_ready(offset));) {
      const std::optional<Line> line = input.peek_line(offset);
      if (!line || line->bytes() > kBytes) break;
      offset += line->bytes();
      ConllFields fields = conll_fields(line->text);
      starts = fields.empty() || (starts && is_conll_remark(line->text, fields));
      has_gap = has_gap || (!starts && ended);
      ended = starts && !lines.empty();
      if (starts) continue;
      if (lines.empty() && is_conll_header(fields)) {
        has_header = true;
      } else {
        lines.push_back(std::move(fields));
      }
    }
  }

  // The share of the lines whose field in `column` has the quality.
  double share(std::size_t column, const auto& quality) const {
    const auto has = [&](const ConllFields& fields) {
      return column < fields.size() && quality(fields[column]);
    };
    return static_cast<double>(std::ranges::count_if(lines, has)) / static_cast<double>(lines.size());
  }

  // The commonest, so that it is the odd line that is refused.
  std::size_t width() const {
    std::vector<std::size_t> widths;
    for (const ConllFields& fields : lines) widths.push_back(fields.size());
    std::ranges::sort(widths);
    return widths.empty() ? 0 : widths[widths.size() / 2];
  }

  // The first column counts each sentence's words, as in CoNLL-U.
  bool is_numbered() const {
    return width() > 2 &&
           share(0, [](const std::string& field) { return parse_number(field).has_value(); }) > 0.5;
  }

  // The last that has tags, but numbered files have nested entities after the outer.
  std::optional<std::size_t> tags_column() const {
    std::optional<std::size_t> found;
    for (std::size_t column = 0; column < width(); ++column) {
      // In IO, only O is sure to be one.
      const bool tags = share(column, is_tag) > 1. / 3 && share(column, is_outside) > 0;
      if (tags && (!found || !is_numbered() || share(*found, is_noun_phrase) > 0)) found = column;
    }
    return found;
  }

  std::size_t words_column() const { return is_numbered() || tags_column() == 0U ? 1 : 0; }
};

class ConllTable final : public Table {
 public:
  explicit ConllTable(Input source) : Table(std::move(source), nullptr) {
    const ConllSample first(input());
    const std::size_t words = first.words_column();
    const std::optional<std::size_t> tags = first.width() == 2 ? 1 - words : first.tags_column();
    for (std::size_t column = 0; column < first.width(); ++column)
      add_column(column == words ? "tokens" : column == tags ? "tags" : "");
  }

  bool holds_tags() const override { return columns().size() > 1; }

 private:
  bool read(Row& row) override {
    row = {.cells = std::vector<std::string>(columns().size())};
    std::size_t bytes = 0;
    for (std::size_t words = 0; const std::optional<Line> line = input().take_line();) {
      const ConllFields fields = conll_fields(line->text);
      if (fields.empty() && words > 0) break;
      if (fields.empty() || (words == 0 && is_conll_remark(line->text, fields))) continue;
      if (!std::exchange(began_, true) && is_conll_header(fields)) continue;
      if (fields.size() != columns().size()) {
        refuse(
            "{}: the line has {}, but most have {}; give each word its tag, and end a sentence with an empty "
            "line",
            where(line->number), counted(fields.size(), "column"), columns().size());
      }
      if (words++ == 0) row.line = line->number;
      bytes += line->bytes();
      if (bytes > kMaxRowBytes || words >= kMaxCellValues) {
        refuse(
            "{}: the sentence is longer than the limit of {} words or {} MiB; put an empty line after each",
            where(row.line), kMaxCellValues, kMaxRowBytes >> 20U);
      }
      for (std::size_t column = 0; column < fields.size(); ++column)
        append_list_item(row.cells[column] += words == 1 ? '[' : ',', fields[column]);
    }
    for (std::string& cell : row.cells) {
      cell += ']';
      row.nested.push_back(row.nested.size());
    }
    return row.line > 0;
  }

  bool began_ = false;
};

}  // namespace

bool is_conll(Input& input, const TableRequest& request) {
  const std::string extension = extension_of(input.name());
  if (is_one_of(extension, ".conll .iob .iob2 .bio")) return true;
  if (is_one_of(extension, ".csv .json .jsonl .ndjson")) return false;
  const ConllSample first(input);
  const std::optional<std::size_t> tags = first.tags_column();
  if (!tags || first.lines.size() < 2) return false;
  // A table of texts may have classes called O or B-side too.
  const auto names_column = [&](const std::string& name) {
    return is_usual_name(column_key(name)) ||
           (!parse_number(name) && std::ranges::count(request.required, name) > 0);
  };
  const ConllFields& top = first.lines.front();
  if (!first.has_header && std::ranges::none_of(top, is_tag) && std::ranges::any_of(top, names_column))
    return false;
  const std::size_t width = first.width();
  const auto is_as_wide = [&](const ConllFields& fields) { return fields.size() == width; };
  if (2 * std::ranges::count_if(first.lines, is_as_wide) <= std::ssize(first.lines)) return false;
  for (std::size_t column = 0; column < width; ++column) {
    if (first.share(column, [](const std::string& field) { return field.find(' ') != std::string::npos; }) >
        0.5)
      return false;
  }
  const auto marks_entity = [](const std::string& field) { return is_tag(field) && !is_outside(field); };
  return first.has_gap || first.share(*tags, marks_entity) > 0;
}

std::unique_ptr<Table> open_conll(Input input) { return std::make_unique<ConllTable>(std::move(input)); }

}  // namespace tamis::data

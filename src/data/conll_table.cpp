// CoNLL: a word and its tags on each line, and an empty line after each sentence.
#include <algorithm>

#include "base/errors.hpp"
#include "data/column_names.hpp"
#include "data/json_row.hpp"
#include "data/limits.hpp"
#include "data/table_formats.hpp"
#include "data/tag_names.hpp"

namespace tamis::data {
namespace {

using ConllFields = std::vector<std::string>;

// None for an empty line. Tabs part them if the line has any, since a word may then be a space.
ConllFields conll_fields(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  const bool tabs = line.find('\t') != std::string_view::npos;
  ConllFields fields;
  for (const std::string_view field : split_at(line, tabs ? "\t" : " ")) {
    if (fields.empty() ? tabs || !field.empty() : !trimmed(field).empty())
      fields.emplace_back(fields.empty() ? field : trimmed(field));
  }
  return fields;
}

// Of a line before a sentence. "#" also starts real words, but those have a tag.
bool is_conll_remark(std::string_view line, const ConllFields& fields) {
  if (fields[0] == "-DOCSTART-") return true;
  return line.starts_with("# ") && !is_tag(fields.back()) &&
         (fields.size() > 2 || line.find('=') != std::string_view::npos);
}

bool is_conll_header(const ConllFields& fields) {
  return fields.size() > 1 && is_one_of(column_key(fields[0]), kWordsNames) &&
         is_one_of(column_key(fields.back()), kTaggedNames);
}

struct ConllSample {
  std::vector<ConllFields> lines;
  bool has_gap = false;

  explicit ConllSample(Input& input) {
    constexpr std::size_t kLines = 300;
    constexpr std::size_t kBytes = std::size_t{1} << 16U;
    bool starts = true;
    for (std::size_t offset = 0;
         lines.size() < kLines && offset < kBytes && (offset == 0 || input.line_ready(offset));) {
      const std::optional<Line> line = input.peek_line(offset);
      if (!line || line->bytes() > kBytes) break;
      offset += line->bytes();
      ConllFields fields = conll_fields(line->text);
      has_gap = has_gap || (fields.empty() && !lines.empty());
      starts = fields.empty() || (starts && is_conll_remark(line->text, fields));
      if (!starts && !(lines.empty() && is_conll_header(fields))) lines.push_back(std::move(fields));
    }
  }

  bool most_have(const auto& quality) const {
    return 2 * std::ranges::count_if(lines, quality) > std::ssize(lines);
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
           most_have([](const ConllFields& fields) { return parse_number(fields[0]).has_value(); });
  }

  // CoNLL-2003 has its chunks before its entities, and numbered files have nested entities after the outer.
  std::optional<std::size_t> tags_column() const {
    std::optional<std::size_t> found;
    for (std::size_t column = 1; column < width() && !(found && is_numbered()); ++column) {
      const auto has_tag = [&](const ConllFields& fields) {
        return column < fields.size() && is_tag(fields[column]);
      };
      // In IO, only O is sure to be one.
      if (3 * std::ranges::count_if(lines, has_tag) > std::ssize(lines)) found = column;
    }
    return found;
  }
};

class ConllTable final : public Table {
 public:
  explicit ConllTable(Input source) : Table(std::move(source), nullptr) {
    const ConllSample first(input());
    const std::size_t words = first.is_numbered() ? 1 : 0;
    const std::size_t tags = first.tags_column().value_or(first.width() - 1);
    for (std::size_t column = 0; column < first.width(); ++column)
      add_column(column == words ? "tokens" : column == tags ? "tags" : "");
  }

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

bool is_conll(Input& input) {
  const std::string extension = extension_of(input.name());
  if (is_one_of(extension, ".conll .conllu .iob .iob2 .bio")) return true;
  if (is_one_of(extension, ".csv .json .jsonl .ndjson")) return false;
  const ConllSample first(input);
  const std::optional<std::size_t> tags = first.tags_column();
  if (!tags || first.lines.size() < 2) return false;
  const std::size_t width = first.width();
  const std::size_t word = first.is_numbered() ? 1 : 0;
  // A table of texts may have classes called O or B-side too.
  const bool words = first.most_have([&](const ConllFields& fields) {
    return fields.size() == width && fields[word].find(' ') == std::string::npos;
  });
  const auto has = [&](std::string_view tag) {
    return std::ranges::any_of(first.lines, [&](const ConllFields& fields) {
      return *tags < fields.size() && fields[*tags].starts_with(tag);
    });
  };
  return words && (first.has_gap || (has("O") && (has("B-") || has("I-") || has("S-"))));
}

std::unique_ptr<Table> open_conll(Input input) { return std::make_unique<ConllTable>(std::move(input)); }

}  // namespace tamis::data

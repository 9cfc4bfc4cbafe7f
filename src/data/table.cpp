// What all tables share, and the choice of a file's format.
#include "data/table.hpp"

#include <algorithm>
#include <utility>

#include "base/notes.hpp"
#include "data/binary_file.hpp"
#include "data/input.hpp"
#include "data/limits.hpp"
#include "data/shards.hpp"
#include "data/spelling.hpp"
#include "data/table_formats.hpp"

namespace tamis::data {
namespace {

FileFormat format_by_extension(const std::string& name) {
  const std::string extension = extension_of(name);
  if (extension == ".csv") return FileFormat::csv;
  if (is_one_of(extension, ".tsv .tab")) return FileFormat::tsv;
  if (is_one_of(extension, ".jsonl .ndjson")) return FileFormat::jsonl;
  if (extension == ".json") return FileFormat::json;
  return FileFormat::automatic;
}

FileFormat format_by_content(Input& input) {
  constexpr std::size_t kEnough = 4096;
  while (trimmed(input.held()).find('\n') == std::string_view::npos && input.held().size() < kEnough &&
         !input.held().ends_with('\n') && input.fill()) {
  }
  const std::string_view start = trimmed(input.held().substr(0, kEnough));
  std::string squeezed(start);
  std::erase_if(squeezed, [](unsigned char c) { return c <= ' '; });
  if (squeezed.starts_with("{\"") || squeezed.starts_with("[{\"")) return FileFormat::json;
  const std::size_t label = start.substr(0, start.find('\n')).find(kFastTextPrefix);
  if (label == 0 ||
      (label != std::string_view::npos && is_blank(static_cast<unsigned char>(start[label - 1])))) {
    return FileFormat::fasttext;
  }
  return FileFormat::automatic;
}

LayoutHints make_hints(FileFormat format, const TableOptions& options, const TableRequest& request) {
  LayoutHints hints{.header = options.header,
                    .quoted_tabs = format == FileFormat::csv,
                    .tabs_first = format == FileFormat::tsv,
                    .quote = options.quote};
  const auto keys_of = [](const std::vector<std::string>& names) {
    std::vector<std::string> keys;
    for (const std::string& name : names) {
      if (!parse_number(name)) keys.push_back(column_key(name));
    }
    return keys;
  };
  hints.required = keys_of(request.required);
  hints.preferred = keys_of(request.preferred);
  return hints;
}

}  // namespace

std::string place_of_row(std::string_view table, std::int64_t line, bool in_memory) {
  return fmt::format("{}, {} {}", table, in_memory ? "row" : "line", line);
}

void Table::add_column(std::string_view name) {
  if (columns_.size() == kMaxColumns) {
    refuse("{}: it has more columns than the limit of {}; keep those that are needed", this->name(),
           kMaxColumns);
  }
  name = trimmed(name);
  columns_.push_back(name.empty() ? std::to_string(columns_.size() + 1) : std::string(name));
}

const std::deque<Row>& Table::sample() {
  constexpr std::size_t kRows = 200;
  constexpr std::size_t kBytes = std::size_t{4} << 20U;
  if (std::exchange(sampled_, true)) return sample_;
  Row row;
  for (std::size_t bytes = 0; sample_.size() < kRows && bytes < kBytes && read(row);) {
    for (const std::string& cell : row.cells) bytes += cell.size();
    sample_.push_back(std::exchange(row, {}));
  }
  return sample_;
}

bool Table::next(Row& row) {
  if (!sample_.empty()) {
    row = std::move(sample_.front());
    sample_.pop_front();
  } else if (!read(row)) {
    report();
    return false;
  }
  finish(row);
  return true;
}

bool Table::filled_line_ready(std::string_view filler) {
  constexpr std::size_t kFarEnough = 4096;
  for (std::size_t offset = 0; input().line_ready(offset);) {
    const std::size_t end = input().held().find('\n', offset);
    if (end > kFarEnough || input().held().find_first_not_of(filler, offset) < end) return true;
    offset = end + 1;
  }
  return false;
}

void note_header(const Layout& layout, const LayoutHints& hints, const std::string& table,
                 const std::string& place, Observer* observer) {
  if (hints.header && !layout.header) {
    note(observer,
         "{}: the first row looks like data, so the columns go by number; if it is a header, name a column "
         "of it with @text",
         table);
  } else if (layout.header && (!layout.recognised || layout.doubtful) && layout.columns > 0) {
    note(observer, "{} is taken as the header; add @no_header if it is a row", place);
  }
}

std::unique_ptr<Table> open_table(const fs::path& file, const TableOptions& options,
                                  const TableRequest& request) {
  for (const auto& rows : options.in_memory) {
    if (rows && rows->name == file.native()) return open_memory(rows);
  }
  const FileFormat binary = options.format == FileFormat::automatic ? binary_format_of(file) : options.format;
  if (!options.sheet.empty() && binary != FileFormat::xlsx)
    note(request.observer, "{}: this is no workbook, so @sheet does not apply to it", file.string());
  if (names_shards(file)) return open_shards(file, request);
  if (binary == FileFormat::parquet || binary == FileFormat::arrow)
    return open_columnar(file, binary, request);
  if (binary == FileFormat::xlsx)
    return open_sheet(file, options.sheet, make_hints(FileFormat::csv, options, request), request.observer);

  Input input(file, options.encoding);
  if (options.format == FileFormat::conll ||
      (options.format == FileFormat::automatic && request.tagged != false &&
       (request.labelled || file != "-") && is_conll(input, request)))
    return open_conll(std::move(input));
  FileFormat format =
      options.format == FileFormat::automatic ? format_by_extension(input.name()) : options.format;
  if (format == FileFormat::automatic) {
    const bool texts_only = !request.labelled && request.required.empty();
    format = file == "-" && texts_only ? FileFormat::lines : format_by_content(input);
  }
  if (format == FileFormat::lines) return open_lines(std::move(input));
  if (format == FileFormat::fasttext) return open_fasttext(std::move(input), options.format != format);
  if (format == FileFormat::json || format == FileFormat::jsonl) {
    return open_json(std::move(input), format == FileFormat::jsonl, request);
  }

  const std::int64_t top = input.line();
  const LayoutHints hints = make_hints(format, options, request);
  const Layout layout = find_layout(input, hints);
  if (format == FileFormat::automatic && input.line() == top) {
    // Sentences have commas too, so a file of no known kind is a table only on good evidence.
    const bool needs_columns =
        request.labelled || std::ranges::any_of(request.required, [](const auto& name) {
          return !is_one_of(column_key(name), "text 1");
        });
    const bool shows_columns = layout.recognised && layout.columns > 1 && !layout.dialect.spaced &&
                               (layout.first_line == top || layout.dialect.separator == '\t');
    const bool first_of_tabs =
        std::ranges::count(request.required, "1") > 0 && layout.dialect.separator == '\t';
    if (!needs_columns && !shows_columns && !first_of_tabs) return open_lines(std::move(input));
  }
  note_header(layout, hints, input.name(), input.where(layout.first_line), request.observer);
  return open_delimited(std::move(input), layout, request.observer);
}

}  // namespace tamis::data

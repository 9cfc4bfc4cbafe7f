// The kinds of Table, one for each family of formats.
#pragma once

#include "data/layout.hpp"
#include "data/table.hpp"

namespace tamis::data {

inline constexpr std::string_view kFastTextPrefix = "__label__";

std::unique_ptr<Table> open_delimited(Input input, const Layout& layout, Observer* observer);

// An array of rows, one row after another, or one object that holds them. With `lines`, a file that starts
// with a list is taken as the second unless that list holds objects.
std::unique_ptr<Table> open_json(Input input, bool lines, const TableRequest& request);

// The columns "text" and "label". If the format was `guessed`, refuses labels that run into their texts.
std::unique_ptr<Table> open_fasttext(Input input, bool guessed);

// By its extension or its first lines.
bool is_conll(Input& input, const TableRequest& request);

// A row for each sentence, whose cells are lists. Two of the columns are called "tokens" and "tags".
std::unique_ptr<Table> open_conll(Input input);

// The column "text".
std::unique_ptr<Table> open_lines(Input input);

// `format` is Parquet or Arrow.
std::unique_ptr<Table> open_columnar(const fs::path& file, FileFormat format, const TableRequest& request);
std::unique_ptr<Table> open_shards(const fs::path& path, const TableRequest& request);

std::unique_ptr<Table> open_sheet(const fs::path& file, const std::string& sheet, const LayoutHints& hints,
                                  Observer* observer);

// Says so if it was a guess whether the row at `place` is a header.
void note_header(const Layout& layout, const LayoutHints& hints, const std::string& table,
                 const std::string& place, Observer* observer);

std::unique_ptr<Table> open_memory(std::shared_ptr<const MemoryTable> rows);

}  // namespace tamis::data

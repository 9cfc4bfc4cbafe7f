#include "data/text_source.hpp"

#include <utility>

#include <algorithm>
#include <numeric>
#include "base/notes.hpp"
#include "data/derived_table.hpp"

namespace tamis::data {

TextSource::TextSource(const fs::path& file, const ReaderOptions& options) : observer_(options.observer) {
  TableRequest request{.required = options.table.text,
                       .preferred = options.preferred_text,
                       .observer = observer_,
                       .tagged = options.for_tagger};
  // Plain lines have a column "text" too, so asking to keep it is no sign of a table.
  for (const std::string& name : options.keep)
    (name == "text" ? request.preferred : request.required).push_back(name);
  table_ = with_derived_columns(open_table(file, options.table, request), request);
  if (table_->columns().empty() && table_->sample().empty()) {
    warn(observer_, "{}: the file has no rows", table_->name());
    kept_names_ = options.keep;
    return;
  }
  kept_ = require_columns(*table_, options.keep, "@keep");
  if (options.keep_all) {
    kept_.resize(table_->columns().size());
    std::iota(kept_.begin(), kept_.end(), 0);
  }
  kept_names_ = column_names(*table_, kept_);
  const std::span<const CellType> types = table_->types();
  for (std::size_t i = 0; !types.empty() && i < kept_.size(); ++i)
    kept_types_.push_back(kept_[i] < types.size() ? types[kept_[i]] : CellType::text);
  text_.emplace(*table_, TextRequest{.named = options.table.text,
                                     .preferred = options.preferred_text,
                                     .observer = observer_,
                                     .words = options.for_tagger});
  pairs_in_lines_ = table_->is_plain_lines() && options.preferred_text.size() == 2;
}

bool TextSource::next(TextRow& row) {
  Row cells;
  if (!text_ || !table_->next(cells)) return false;
  row.line = cells.line;
  row.kept.clear();
  for (const std::size_t column : kept_) row.kept.push_back(cells.cells[column]);
  row.kept_types = kept_types_;
  row.text = text_->take(*table_, cells);
  if (pairs_in_lines_) split_pair(row);
  return true;
}

void TextSource::split_pair(TextRow& row) {
  const std::size_t tab = row.text.first.find('\t');
  if (tab != std::string::npos) {
    row.text.second = row.text.first.substr(tab + 1);
    row.text.first.resize(tab);
  } else if (!std::exchange(warned_of_single_, true)) {
    warn(observer_, "{}: one text, but the model was trained on pairs; put a tab between the two",
         table_->where(row.line));
  }
}

std::vector<std::string> TextSource::text_columns() const {
  return text_ ? column_names(*table_, text_->strings()) : std::vector<std::string>();
}

Dataset read_texts(std::span<const fs::path> files, const DatasetOptions& options) {
  Dataset rows;
  const auto wanted = [&] { return options.limit == 0 || std::ssize(rows.texts) < options.limit; };
  for (const fs::path& file : files) {
    TextSource source(
        file,
        {.table = options.table, .preferred_text = options.preferred_text, .observer = options.observer});
    if (rows.text_columns.empty()) rows.text_columns = source.text_columns();
    for (TextRow row; wanted() && source.next(row);) rows.add_text(row.text, {rows.files.size(), row.line});
    rows.files.push_back(file.string());
  }
  if (std::ranges::all_of(rows.texts, [](const Text& text) { return text.first.empty() && !text.tokens; }))
    refuse("{}: there is no text to learn from; check the file and @text", files.front().string());
  return rows;
}

}  // namespace tamis::data

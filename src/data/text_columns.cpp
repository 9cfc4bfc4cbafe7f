#include "data/text_columns.hpp"

#include <algorithm>
#include <charconv>

#include "base/notes.hpp"
#include "data/column_names.hpp"
#include "data/column_profile.hpp"
#include "data/literal.hpp"

namespace tamis::data {
namespace {

// "(101, 7, 102)", or the same in square brackets, with or without commas.
std::vector<std::int32_t> parse_id_list(const Table& table, const Row& row, std::size_t column) {
  constexpr std::string_view kBetween = ", \t\r\n";
  std::string_view text = trimmed(row.cells[column]);
  if ((text.starts_with('(') && text.ends_with(')')) || (text.starts_with('[') && text.ends_with(']'))) {
    text = text.substr(1, text.size() - 2);
  }
  std::vector<std::int32_t> ids;
  for (std::size_t at = 0; (at = text.find_first_not_of(kBetween, at)) != std::string_view::npos;) {
    const std::string_view item = text.substr(at, text.find_first_of(kBetween, at) - at);
    const auto [stop, error] = std::from_chars(item.data(), item.data() + item.size(), ids.emplace_back());
    if (error != std::errc() || stop != item.data() + item.size()) {
      refuse("{}: {} has {} where an id should be; the cell must be a list such as (101, 7592, 102)",
             table.where(row.line), in_quotes(table.columns()[column]), in_quotes(item));
    }
    at += item.size();
  }
  return ids;
}

Columns words_column(const Table& table) {
  const auto found = std::ranges::find_if(
      table.columns(), [](const std::string& name) { return is_one_of(column_key(name), kWordsNames); });
  return found == table.columns().end() ? Columns()
                                        : Columns{static_cast<std::size_t>(found - table.columns().begin())};
}

// Outside JSON and Parquet, only the column's name tells a list from a text that looks like one.
std::optional<Literal> listed_words(const Table& table, const Row& row, std::size_t column) {
  if (std::ranges::count(row.nested, column) == 0 &&
      !is_one_of(column_key(table.columns()[column]), kWordsNames))
    return std::nullopt;
  std::optional<Literal> list = parse_literal(row.cells[column]);
  return list && is_flat_list(*list) ? list : std::nullopt;
}

Text joined_words(const Literal& list) {
  Text text;
  for (const Literal& item : list.items) {
    text.first.append(text.word_ends.empty() ? "" : " ").append(item.text);
    text.word_ends.push_back(static_cast<std::uint32_t>(text.first.size()));
  }
  return text;
}

}  // namespace

TextColumns::TextColumns(Table& table, const TextRequest& request) {
  if (request.named.size() > 2)
    refuse("@text takes one column, or two for a pair, not {}", request.named.size());
  const std::optional<std::size_t> ids = request.words ? std::nullopt : find_column(table, kIdsName);
  strings_ = ids ? find_columns(table, request.named) : require_columns(table, request.named, "@text");
  if (ids && strings_ == Columns{*ids}) strings_.clear();
  if (!strings_.empty()) {
    table.set_text_columns(strings_, request.words);
    return;
  }

  const bool pair_wanted = request.preferred.size() == 2 && !table.is_plain_lines();
  strings_ = find_preferred(table, request.preferred);
  // A list of words gives way to the text itself, since offsets are wanted in that.
  const auto names_text = [](const std::string& name) { return is_text_name(column_key(name)); };
  if (request.words && std::ranges::none_of(table.columns(), names_text)) {
    if (strings_.empty()) strings_ = words_column(table);
  } else if (request.words && request.taken.empty() && strings_ == words_column(table)) {
    strings_.clear();
  }
  const bool preferred = !strings_.empty();
  if (!preferred) strings_ = obvious_text_columns(table, request.taken, pair_wanted);
  table.set_text_columns(strings_, request.words);
  if (ids) {
    ids_ = ids;
    mask_ = find_column(table, kMaskName);
    segments_ = find_column(table, kSegmentsName);
    note(request.observer, "{}: reading the token ids in {}{}", table.name(),
         in_quotes(table.columns()[*ids]),
         MarkedText(strings_.empty() ? "" : "; name the text's column with @text to tokenize that instead"));
  } else if (strings_.empty()) {
    if (table.sample().empty())
      refuse("{}: the file has a header and no rows; give one with texts", table.name());
    refuse("{}: cannot tell which {}; give @text {} of {}", table.name(),
           pair_wanted ? "two columns hold the pair of texts that the model takes" : "column holds the text",
           pair_wanted ? "two" : "one, or for pairs two,", likely_texts(table));
  } else if (!preferred && !table.is_plain_lines()) {
    note(request.observer, "{}: the text is in {} {}; @text chooses another", table.name(),
         strings_.size() == 1 ? "column" : "the pair of columns", quoted_list(column_names(table, strings_)));
  }
}

Tokens TextColumns::parse_tokens(const Table& table, const Row& row) const {
  const std::vector<std::int32_t> ids = parse_id_list(table, row, ids_.value_or(0));
  Tokens tokens{.origin = table.where(row.line)};
  const auto parse_beside = [&](std::optional<std::size_t> column) {
    std::vector<std::int32_t> values =
        column ? parse_id_list(table, row, *column) : std::vector<std::int32_t>{};
    if (column && values.size() != ids.size()) {
      refuse("{}: {} has {} for {}; the two lists must be equally long", tokens.origin,
             in_quotes(table.columns()[*column]), counted(values.size(), "value"), counted(ids.size(), "id"));
    }
    return values;
  };
  std::vector<std::int32_t> mask = parse_beside(mask_);
  const std::vector<std::int32_t> segments = parse_beside(segments_);
  if (!mask_) {
    mask.assign(ids.size(), 1);
    for (std::size_t i = ids.size(); i > 0 && ids[i - 1] == 0; --i) mask[i - 1] = 0;
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (mask[i] != 0 && mask[i] != 1)
      refuse("{}: the mask has a {}; it must be 0s and 1s", tokens.origin, mask[i]);
    if (mask[i] == 0) continue;
    tokens.ids.push_back(ids[i]);
    if (segments_) tokens.type_ids.push_back(segments[i]);
  }
  if (tokens.ids.empty()) {
    refuse("{}: the row has no token ids; even an empty text has its special tokens", tokens.origin);
  }
  if (std::ranges::all_of(tokens.type_ids, [](std::int32_t id) { return id == 0; })) tokens.type_ids = {};
  return tokens;
}

Text TextColumns::take(const Table& table, Row& row) const {
  if (table.takes_words() && strings_.size() == 1) {
    if (const std::optional<Literal> list = listed_words(table, row, strings_[0])) return joined_words(*list);
  }
  Text text;
  if (ids_) text.tokens = parse_tokens(table, row);
  if (strings_.size() == 2) text.second = row.cells[strings_[1]];
  if (!strings_.empty()) text.first = std::move(row.cells[strings_[0]]);
  return text;
}

}  // namespace tamis::data

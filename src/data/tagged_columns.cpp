#include "data/tagged_columns.hpp"

#include <algorithm>

#include "base/notes.hpp"
#include "data/column_names.hpp"
#include "data/column_profile.hpp"
#include "data/exports.hpp"
#include "data/span_cells.hpp"
#include "data/tag_names.hpp"

namespace tamis::data {
namespace {

enum class Marks { none, spans, tags };

class MarkFinder {
 public:
  explicit MarkFinder(Table& table) : table_(table) {
    for (std::size_t column = 0; column < table.columns().size() && !words_; ++column) {
      if (is_one_of(key_of(column), kWordsNames) &&
          most_rows([&](const Row& row) { return length_of(row, column) > 0; }))
        words_ = column;
    }
  }

  std::optional<std::size_t> words() const { return words_; }

  Marks marks_in(std::size_t column) const {
    const auto has_spans = [&](const Row& row) {
      return is_enclosed(trimmed(row.cells[column])) &&
             !spans_in(row.cells[column]).value_or(std::vector<WrittenSpan>()).empty();
    };
    if (std::ranges::any_of(table_.sample(), has_spans)) return Marks::spans;
    const bool tags =
        column != words_ && most_rows([&](const Row& row) {
          const std::vector<std::string> items =
              tags_in(row.cells[column]).value_or(std::vector<std::string>());
          // No set of labels has O twice.
          return (words_ && !items.empty() && items.size() == length_of(row, *words_)) ||
                 (std::ranges::count_if(items, is_outside) > 1 && std::ranges::all_of(items, is_tag));
        });
    return tags ? Marks::tags : Marks::none;
  }

  // Of the usual names the likeliest, and else the only column that has marks.
  std::optional<std::size_t> likeliest() const {
    Columns marked;
    for (std::size_t column = 0; column < table_.columns().size(); ++column) {
      if (marks_in(column) != Marks::none) marked.push_back(column);
    }
    for (const std::string_view name : split_at(kTaggedNames, " ")) {
      const auto found = std::ranges::find(marked, name, [&](std::size_t column) { return key_of(column); });
      if (found != marked.end()) return *found;
    }
    return marked.size() == 1 ? std::optional(marked.front()) : std::nullopt;
  }

  // Its first rows may have no entity.
  std::optional<std::size_t> named_as_marks() const {
    for (const std::string_view name : split_at(kTaggedNames, " ")) {
      for (std::size_t column = table_.columns().size(); column-- > 0;) {
        if (key_of(column) == name) return column;
      }
    }
    return std::nullopt;
  }

  bool has_text_labels(std::size_t marked) const {
    const Columns exported = exported_label_columns(table_);
    for (std::size_t column = 0; column < table_.columns().size(); ++column) {
      const std::string key = key_of(column);
      const bool named = is_one_of(key, kLabelNames[0]) || is_one_of(key, kLabelNames[1]) ||
                         key == kSpacyLabelName ||
                         (std::ranges::count(exported, column) > 0 && !is_text_name(key));
      const auto is_filled = [&](const Row& row) {
        return !is_one_of(trimmed(row.cells[column]), "[] {}") && !trimmed(row.cells[column]).empty();
      };
      if (named && column != marked && std::ranges::any_of(table_.sample(), is_filled) &&
          marks_in(column) == Marks::none && !profile_of(table_, column).is_identifier())
        return true;
    }
    return false;
  }

 private:
  std::string key_of(std::size_t column) const { return column_key(table_.columns()[column]); }

  bool most_rows(const auto& quality) const {
    return 2 * std::ranges::count_if(table_.sample(), quality) > std::ssize(table_.sample());
  }

  static std::size_t length_of(const Row& row, std::size_t column) {
    const std::optional<Literal> list = parse_literal(row.cells[column]);
    return list && is_flat_list(*list) ? list->items.size() : 0;
  }

  Table& table_;
  std::optional<std::size_t> words_;
};

}  // namespace

std::optional<TaggedColumns> find_tagged_columns(Table& table, const Columns& named,
                                                 const DatasetOptions& options) {
  const bool asked = options.tagged.value_or(table.holds_tags());
  if (options.tagged == false || (named.size() > 1 && !asked)) return std::nullopt;
  if (named.size() > 1) refuse("a tagger's labels are in one column, and @label names {}", named.size());
  const MarkFinder finder(table);
  const Columns preferred = find_preferred(table, options.preferred_label);
  std::optional<std::size_t> label;
  if (!named.empty()) {
    if (asked || finder.marks_in(named.front()) != Marks::none) label = named.front();
  } else if (preferred.size() == 1 && finder.marks_in(preferred.front()) != Marks::none) {
    label = preferred.front();
  } else {
    label = finder.likeliest();
    if (label && !asked && finder.has_text_labels(*label)) {
      note(options.observer, "{}: column {} marks entities@[; @task tags would learn those@]", table.name(),
           in_quotes(table.columns()[*label]));
      return std::nullopt;
    }
    if (table.holds_tags() || (!label && asked)) label = finder.named_as_marks();
    if (label) {
      note(options.observer, "{}: the entities are in column {}@[; @label chooses another@]", table.name(),
           table.holds_tags() ? std::to_string(*label + 1) : in_quotes(table.columns()[*label]));
    }
  }
  if (!label && asked) {
    refuse(
        "{}: no column holds spans or lists of tags; give @label one of {}@[, or @format conll for a word on "
        "each line@]",
        table.name(), likely_labels(table));
  }
  if (!label) return std::nullopt;
  if (!options.table.skip_label.empty())
    refuse("@skip_label is for labels of whole texts, and not for a tagger's; leave it out");
  TaggedColumns found{*label, options.preferred_text};
  const std::optional<std::size_t> words = finder.words();
  if (words && finder.marks_in(*label) == Marks::tags) {
    found.text = {table.columns()[*words]};
  } else if (found.text.size() == 1 && is_one_of(column_key(found.text[0]), kWordsNames)) {
    found.text.clear();
  }
  return found;
}

}  // namespace tamis::data

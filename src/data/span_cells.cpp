#include "data/span_cells.hpp"

#include <algorithm>

#include "data/label_cells.hpp"
#include "data/spelling.hpp"
#include "data/tag_names.hpp"

namespace tamis::data {
namespace {

const Literal* first_of_keys(const Literal& object, std::string_view keys) {
  for (const std::string_view key : split_at(keys, " ")) {
    if (const Literal* found = object.find(key); found != nullptr && !found->is_null()) return found;
  }
  return nullptr;
}

std::optional<std::int64_t> offset_in(const Literal* value) {
  const std::optional<double> number = value != nullptr ? parse_number(value->text) : std::nullopt;
  if (!number || !is_whole(*number)) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

// Label Studio's span may have several types, and is then as many spans.
bool add_span(const Literal& item, std::vector<WrittenSpan>& spans) {
  const bool triple = item.kind == Literal::Kind::list && item.items.size() == 3;
  const auto start = offset_in(triple ? item.items.data() : first_of_keys(item, "start start_offset begin"));
  const auto end = offset_in(triple ? &item.items[1] : first_of_keys(item, "end end_offset stop"));
  const Literal* types =
      triple ? &item.items[2] : first_of_keys(item, "label labels entity_group type tag entity");
  if (!start || !end || types == nullptr || (types->is_nested() && !is_flat_list(*types))) return false;
  WrittenSpan span{*start, *end};
  if (const Literal* text = first_of_keys(item, "text")) span.text = text->text;
  for (const Literal& type : types->items.empty() ? std::span(types, 1) : std::span(types->items)) {
    span.type = trimmed(type.text);
    spans.push_back(span);
  }
  return true;
}

std::vector<std::string> between_spaces(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string_view part : split_at(text, " ")) {
    if (!trimmed(part).empty()) parts.emplace_back(trimmed(part));
  }
  return parts;
}

}  // namespace

std::optional<std::vector<WrittenSpan>> spans_in(std::string_view cell) {
  std::vector<WrittenSpan> spans;
  if (trimmed(cell).empty()) return spans;
  const std::optional<Literal> value = parse_literal(cell);
  const Literal* list = !value                               ? nullptr
                        : value->kind == Literal::Kind::list ? &*value
                                                             : first_of_keys(*value, "entities spans");
  if (list == nullptr || list->kind != Literal::Kind::list) return std::nullopt;
  for (const Literal& item : list->items) {
    if (!add_span(item, spans)) return std::nullopt;
  }
  return spans;
}

std::optional<std::vector<std::string>> tags_in(std::string_view cell) {
  std::vector<std::string> tags;
  if (const std::optional<Literal> list = parse_literal(cell)) {
    if (!is_flat_list(*list)) return std::nullopt;
    for (const Literal& item : list->items) tags.emplace_back(item.is_null() ? "" : trimmed(item.text));
    // NumPy prints numbers with only spaces between.
    const std::vector<std::string> numbers =
        tags.size() == 1 ? between_spaces(tags[0]) : std::vector<std::string>();
    if (numbers.size() > 1 &&
        std::ranges::all_of(numbers, [](const std::string& one) { return parse_number(one).has_value(); }))
      return numbers;
    return tags;
  }
  tags = between_spaces(cell);
  return std::ranges::all_of(tags, is_tag) ? std::optional(tags) : std::nullopt;
}

}  // namespace tamis::data

#include "data/label_list.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/literal.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

// Keys under which Label Studio and spaCy keep the labels themselves.
constexpr std::string_view kHolderKeys = "choices taxonomy cats labels";

std::optional<double> flag_or_number(std::string_view word) {
  if (is_one_of(word, "true True TRUE np.True_ t T")) return 1;
  if (is_one_of(word, "false False FALSE np.False_ f F")) return 0;
  return word.size() == 1 && (word[0] == '0' || word[0] == '1') ? word[0] - '0' : parse_number(word);
}

std::vector<std::string_view> words_in(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::vector<std::string_view> words;
  for (std::size_t at = 0; (at = text.find_first_not_of(kSpace, at)) != std::string_view::npos;)
    at += words.emplace_back(text.substr(at, text.find_first_of(kSpace, at) - at)).size();
  return words;
}

void add_label(LabelList& list, std::string_view name, double score = 1) {
  name = trimmed(name);
  if (!name.empty()) list.items.push_back({std::string(name), score});
}

void add_scored(LabelList& list, std::string_view name, const Literal& value) {
  const std::optional<double> score = value.is_nested() ? std::nullopt : flag_or_number(value.text);
  list.scored = true;
  if (score && *score >= 0 && *score <= 1) {
    add_label(list, name, *score);
  } else if (list.fault.empty()) {
    list.fault = fmt::format("gives {} the value {}, not a score from 0 to 1", in_quotes(name),
                             in_quotes(value.is_nested() ? value.source : value.text));
    list.field = value.key;
  }
}

// {"label": "a", "score": 0.9} or ("a", 0.9) as an item of a list.
void add_record(LabelList& list, const Literal& record, bool alone) {
  if (record.kind == Literal::Kind::list && record.items.size() == 2 && !record.items[0].is_nested())
    return add_scored(list, record.items[0].text, record.items[1]);
  // A span, or a place in an image, labels only a part of the row.
  const bool placed = record.find("start") != nullptr || record.find("start_offset") != nullptr;
  for (const std::string_view key : {"label", "name"}) {
    const Literal* name = record.find(key);
    if (placed || name == nullptr || name->is_nested()) continue;
    const Literal* score = record.find("score");
    return score != nullptr ? add_scored(list, name->text, *score) : add_label(list, name->text);
  }
  list.fault = "holds lists or objects where names should be";
  if (record.kind == Literal::Kind::object && !placed)
    list.field = (alone ? "0." : "") + record.items.front().key;
}

// Label Studio gives a node of a taxonomy as the names from its root down.
void add_branches(LabelList& list, const Literal& branches) {
  for (const Literal& branch : branches.items) {
    std::string name = branch.text;
    for (const Literal& step : branch.items) name.append(name.empty() ? "" : "/") += step.text;
    add_label(list, name);
  }
}

// Not a record such as [0, 5, "PER"] or ["a", 0.9].
bool is_vector(const Literal& list) {
  return std::ranges::all_of(list.items,
                             [&](const Literal& item) { return item.kind == list.items[0].kind; });
}

// Past the wrappers that hold nothing but the list.
const Literal& innermost(const Literal& value) {
  const Literal* inner = &value;
  while (inner->items.size() == 1 && inner->items[0].is_nested()) {
    const Literal& only = inner->items[0];
    const bool holds = only.kind == Literal::Kind::object
                           ? only.items.size() == 1 && is_one_of(only.items[0].key, kHolderKeys)
                           : only.source.starts_with('[') && is_vector(only);
    if (inner->kind == Literal::Kind::object ? !is_one_of(only.key, kHolderKeys) : !holds) break;
    inner = &only;
  }
  return *inner;
}

// NumPy puts only spaces between numbers.
void part_at_spaces(LabelList& list) {
  if (list.items.size() != 1) return;
  const std::string text = list.items[0].name;
  const std::vector<std::string_view> words = words_in(text);
  if (!std::ranges::all_of(words,
                           [](std::string_view word) { return word == "..." || flag_or_number(word); }))
    return;
  list.items.clear();
  for (const std::string_view word : words) add_label(list, word);
}

LabelList list_of(const Literal& whole, std::string_view cell) {
  const Literal& value = innermost(whole);
  const auto is_word = [](const Literal& item) { return item.kind == Literal::Kind::word; };
  const auto is_bare_name = [&](const Literal& item) { return is_word(item) && !item.is_null(); };
  LabelList list{.written = (cell.front() != '(' && cell.front() != '{') || cell.ends_with(",)") ||
                            whole.kind == Literal::Kind::object || whole.items.empty() ||
                            !std::ranges::all_of(whole.items, is_word)};
  if (value.key == "taxonomy") {
    add_branches(list, value);
    return list;
  }
  if (cell.front() == '(' && value.kind == Literal::Kind::list && value.items.size() == 2 &&
      value.items[0].kind == Literal::Kind::string && is_word(value.items[1]) &&
      parse_number(value.items[1].text)) {
    add_record(list, value, /*alone=*/false);
    return list;
  }
  if (!value.is_nested()) add_label(list, value.text);
  // Among bare names, None may be one.
  const bool bare_names = std::ranges::any_of(value.items, is_bare_name);
  for (const Literal& item : value.items) {
    if (value.kind == Literal::Kind::object) {
      add_scored(list, item.key, item);
    } else if (item.is_nested()) {
      add_record(list, item, value.items.size() == 1);
    } else if ((item.is_null() && !(bare_names && item.text == "None")) ||
               (is_written_by_r(cell) && is_word(item) &&
                is_one_of(item.text, "NA NA_character_ NA_integer_"))) {
      list.fault = fmt::format("lists {}, which marks a missing value", item.text);
    } else {
      add_label(list, item.text);
    }
  }
  if (value.kind == Literal::Kind::list && std::ranges::all_of(value.items, is_word)) part_at_spaces(list);
  if (std::ranges::count(list.items, "...", &ListedLabel::name) > 0)
    list.fault = "was shortened with \"...\" when it was printed";
  return list;
}

// `'a', 'b'`, which is a list without its brackets. Empty for any other cell.
LabelList quoted_names(std::string_view cell) {
  LabelList list;
  if (!cell.starts_with('\'') && !cell.starts_with('"')) return list;
  const std::string enclosed = fmt::format("[{}]", cell);
  const Literal value = parse_literal(enclosed).value_or(Literal());
  for (const Literal& item : value.items) {
    if (item.kind != Literal::Kind::string) return {};
    add_label(list, item.text);
  }
  return list;
}

// `<a><b>`, as Stack Exchange has its tags. The names keep their brackets, as a lone `<a>` does.
LabelList angled_names(std::string_view cell) {
  LabelList list;
  for (std::size_t end = 0; (end = cell.find("><")) != std::string_view::npos; cell.remove_prefix(end + 1))
    add_label(list, cell.substr(0, end + 1));
  add_label(list, cell);
  return list;
}

}  // namespace

bool is_written_by_r(std::string_view cell) { return cell.starts_with("c(") || cell.starts_with("list("); }

LabelList read_label_list(std::string_view cell, std::string_view separator) {
  cell = trimmed(cell);
  LabelList list;
  const std::optional<Literal> value = parse_literal(cell);
  if (value) {
    list = list_of(*value, cell);
    // One word in round brackets is no tuple.
    const bool is_name = !list.written && cell.front() == '(' && list.items.size() < 2;
    if (!is_name && (list.written || list.fault.empty())) return list;
    list = {};
  }
  if (cell.starts_with('[') && cell.ends_with(']')) {
    list.written = true;
    cell = cell.substr(1, cell.size() - 2);
    separator = ",";
    if (cell.find_first_of("\"'[{") != std::string_view::npos) list.fault = "is not a well-formed list";
  }
  if (separator.empty() || separator == ",") {
    if (LabelList quoted = list.written ? LabelList() : quoted_names(cell); !quoted.items.empty())
      return quoted;
  }
  // The rarest mark goes first, since the names in a list with bars may have commas.
  for (const std::string_view mark : {"|", ";", ","}) {
    if (separator.empty() && cell.find(mark) != std::string_view::npos) separator = mark;
  }
  if (separator.empty() && cell.starts_with('<') && cell.ends_with('>')) return angled_names(cell);
  for (const std::string_view item : split_at(cell, separator.empty() ? "," : separator))
    add_label(list, item);
  return list;
}

std::vector<double> positional_values(const LabelList& list) {
  if (list.scored || !list.fault.empty()) return {};
  std::vector<std::string_view> words;
  for (const ListedLabel& item : list.items) words.emplace_back(item.name);
  if (words.size() == 1 && !list.written) {
    const std::string_view cell = words.front();
    words = words_in(cell);
    if (cell.size() > 2 && cell.find_first_not_of("01") == std::string_view::npos) {
      words.clear();
      for (std::size_t at = 0; at < cell.size(); ++at) words.push_back(cell.substr(at, 1));
    }
  }
  std::vector<double> values;
  for (const std::string_view word : words) {
    const std::optional<double> value = flag_or_number(word);
    if (!value || *value < 0 || *value > 1) return {};
    values.push_back(*value);
  }
  return values;
}

}  // namespace tamis::data

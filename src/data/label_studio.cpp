#include "data/label_studio.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>
#include "data/json_row.hpp"
#include "data/label_list.hpp"
#include "data/spelling.hpp"

namespace tamis::data {
namespace {

std::span<const Literal> results_of(const Literal& annotation) {
  const Literal* results = annotation.find("result");
  return results != nullptr ? std::span(results->items) : std::span<const Literal>();
}

bool is_set(const Literal& annotation, std::string_view flag) {
  const Literal* value = annotation.find(flag);
  return value != nullptr && is_one_of(value->text, "true True");
}

// Null for a result that marks a span, or that is free text.
const Literal* choice_in(const Literal& result) {
  const Literal* value = result.find("value");
  if (value == nullptr || value->find("start") != nullptr || result.find("from_name") == nullptr)
    return nullptr;
  const auto found = std::ranges::find_if(value->items, [](const Literal& item) {
    return is_one_of(item.key, "choices taxonomy rating number");
  });
  return found == value->items.end() ? nullptr : &*found;
}

const Literal* span_in(const Literal& result) {
  const Literal* value = result.find("value");
  const bool marks = value != nullptr && value->find("start") != nullptr && value->find("labels") != nullptr;
  return marks && result.find("from_name") != nullptr ? value : nullptr;
}

// One choice is a name, as in Label Studio's CSV. Several are sorted, so that equal answers are equal cells.
Field cell_of_choice(const Literal& choice) {
  if (!choice.is_nested()) return field_of(choice);
  std::set<std::string> names;
  for (ListedLabel& item : read_label_list("{'" + choice.key + "':" + std::string(choice.source) + "}").items)
    names.insert(std::move(item.name));
  if (names.size() < 2) return {names.empty() ? "" : *names.begin()};
  Field field{.nested = true};
  for (const std::string& name : names) append_list_item(field.cell += field.cell.empty() ? '[' : ',', name);
  field.cell += ']';
  return field;
}

// Spans are sorted too.
Field answer_in(const Literal& annotation, std::string_view question) {
  std::set<std::string_view> spans;
  for (const Literal& result : results_of(annotation)) {
    const Literal* span = span_in(result);
    if (span != nullptr && result.find("from_name")->text == question) spans.insert(span->source);
    const Literal* choice = choice_in(result);
    if (choice != nullptr && result.find("from_name")->text == question) return cell_of_choice(*choice);
  }
  if (spans.empty()) return {};
  return {fmt::format("[{}]", fmt::join(spans, ",")), /*nested=*/true};
}

}  // namespace

void add_questions(const Literal& annotations, Question kind, std::vector<std::string>& names) {
  constexpr std::size_t kMostQuestions = 1000;
  for (const Literal& annotation : annotations.items) {
    for (const Literal& result : results_of(annotation)) {
      const Literal* answer = kind == Question::of_texts ? choice_in(result) : span_in(result);
      if (answer == nullptr || names.size() == kMostQuestions) continue;
      const std::string& name = result.find("from_name")->text;
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
}

TaskAnswer answer_to(const Literal& annotations, std::string_view question) {
  std::map<std::string, std::size_t> votes;
  std::size_t most = 0;
  TaskAnswer answer;
  for (const Literal& annotation : annotations.items) {
    if (is_set(annotation, "was_cancelled") || is_set(annotation, "skipped")) continue;
    Field field = answer_in(annotation, question);
    if (is_set(annotation, "ground_truth")) return {std::move(field)};
    const std::size_t count = ++votes[field.cell];
    if (count < most) continue;
    most = count;
    answer.label = std::move(field);
  }
  answer.disputed = votes.size() > 1;
  return answer;
}

}  // namespace tamis::data

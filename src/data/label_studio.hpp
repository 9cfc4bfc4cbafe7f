// The answers in the `annotations` of a task of Label Studio.
#pragma once

#include "data/field_path.hpp"

namespace tamis::data {

enum class Question { of_texts, of_spans };

// Appends the names of the questions of that kind, unless `names` has them.
void add_questions(const Literal& annotations, Question kind, std::vector<std::string>& names);

struct TaskAnswer {
  std::optional<Field> label;  // nothing if every annotation was cancelled; empty if nothing was chosen
  bool disputed = false;
};

// The ground truth's; else the commonest, and the last among equals.
TaskAnswer answer_to(const Literal& annotations, std::string_view question);

}  // namespace tamis::data

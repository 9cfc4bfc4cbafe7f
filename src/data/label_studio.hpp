// The answers in the `annotations` of a task of Label Studio.
#pragma once

#include "data/field_path.hpp"

namespace tamis::data {

// Appends the names of the questions that label a whole text, unless `names` has them.
void add_questions(const Literal& annotations, std::vector<std::string>& names);

struct TaskAnswer {
  std::optional<Field> label;  // nothing if every annotation was cancelled; empty if nothing was chosen
  bool disputed = false;
};

// The ground truth's; else the commonest, and the last among equals.
TaskAnswer answer_to(const Literal& annotations, std::string_view question);

}  // namespace tamis::data

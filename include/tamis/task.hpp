// The tasks, and what a program needs to know of one to show its answers.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace tamis {

// What the logits mean.
enum class Task {
  single_label,  // softmax over the labels; with one logit, a sigmoid that gives the second label's share
  multi_label,   // a sigmoid for each label
  regression,    // raw values
  tags,          // a softmax over the labels for each word, whose tags spell out entities
};

struct TaskInfo {
  std::string_view name;       // as options and tamis.json spell it
  bool probabilities = false;  // scores lie from 0 to 1 and choose labels; else they are the answer
  bool exclusive = false;      // exactly one label is chosen, and the scores add up to 1
  bool per_word = false;       // those two hold of each word, and the answer is a list of entities

  // Each label is chosen, or not, by a threshold of its own.
  bool has_thresholds() const { return probabilities && !exclusive; }
  // The second label is the positive one, and one logit can stand for both.
  bool is_binary(std::size_t labels) const { return exclusive && !per_word && labels == 2; }
};

const TaskInfo& describe_task(Task task);

std::vector<std::pair<std::string_view, Task>> task_names();

}  // namespace tamis

// The list of tasks.
#include <array>

#include "tasks/kind.hpp"

namespace tamis::tasks {

const Kind& single_label();
const Kind& multi_label();
const Kind& regression();
const Kind& tags();

std::span<const Kind* const> all_kinds() {
  static const std::array all{&single_label(), &multi_label(), &regression(), &tags()};
  return all;
}

const Kind& kind_of(Task task) { return *all_kinds()[static_cast<std::size_t>(task)]; }

Task task_of_head(std::optional<Task> stated, std::size_t labels) {
  const Task task = stated.value_or(Task::single_label);
  // transformers' pipeline puts a single output through a sigmoid, where a softmax would always give 1.
  return labels == 1 && describe_task(task).exclusive ? Task::multi_label : task;
}

}  // namespace tamis::tasks

const tamis::TaskInfo& tamis::describe_task(Task task) { return tasks::kind_of(task).facts.info; }

tamis::Task tamis::ZeroShotOptions::task() const {
  return multi_label ? Task::multi_label : tasks::task_of_head(std::nullopt, classes.size());
}

std::vector<std::pair<std::string_view, tamis::Task>> tamis::task_names() {
  std::vector<std::pair<std::string_view, Task>> names;
  for (const tasks::Kind* kind : tasks::all_kinds())
    names.emplace_back(kind->facts.info.name, kind->facts.task);
  return names;
}

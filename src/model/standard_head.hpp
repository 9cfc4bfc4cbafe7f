// What the logits of a transformers classifier mean, by what its own and other libraries' files say.
#pragma once

#include "formats/checkpoint.hpp"
#include "model/settings.hpp"
#include "tamis/observer.hpp"

namespace tamis::model {

struct HeadFiles {
  const fs::path& folder;
  const JsonFields& config;
  const Family& family;
  const formats::Checkpoint& checkpoint;
};

// If the model has its family's head, gives `settings` that, with its task and labels. A head of a class that
// is not known is warned of, or with an `asked` task taken to be the family's for that.
void read_standard_head(const HeadFiles& files, std::optional<Task> asked, Settings& settings,
                        Observer& observer);

// Refuses a task that the head cannot have. What was fitted to another task is dropped.
void impose_task(Task task, const std::string& name, Settings& settings, Observer& observer);

// The task whose scores are so.
Task task_with(bool probabilities, bool exclusive);

// "LABEL_0" and so on, as transformers calls labels that have no names.
std::vector<std::string> numbered_labels(Index count);

// Adds its id to each name that an earlier label has, and warns of it.
void make_distinct(std::vector<std::string>& labels, const std::string& where, Observer& observer);

}  // namespace tamis::model

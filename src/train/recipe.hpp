// A run's options with Tamis's own choices filled in. They are stored with the run, so that it resumes as it
// began, whatever a later release would choose.
#pragma once

#include <optional>
#include <string>

#include "tamis/train.hpp"

namespace tamis::training {

// What no option sets. A run of a release that had none of these has their defaults.
struct Method {
  bool few_labels = false;       // class names are rows too, and with no validation rows it cross-validates
  bool keeps_head_rows = false;  // of a classifier whose labels change
  std::int64_t most_unlabelled_rows = 0;
};

struct Recipe {
  TrainOptions options;
  Method method;
  std::string stored;  // a JSON object; empty for a run that is older than they are
};

// Of the choices by which `recipe` differs from what was `asked`.
std::string describe_choices(const TrainOptions& asked, Recipe recipe);

// Unset unless `asked` resumes a run. Its own options win, so that a change of one is refused by name.
std::optional<Recipe> resumed_recipe(const TrainOptions& asked);

}  // namespace tamis::training

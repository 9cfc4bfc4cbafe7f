// The parts of a table of predictions. They refer to `model`, which must outlive them.
#pragma once

#include "tamis/model.hpp"

namespace tamis::tasks {

OutputColumn score_column(std::string name, std::size_t id);
// The names of the chosen labels, with commas between them.
OutputColumn chosen_column(std::string name, const ModelInfo& model);

std::vector<OutputColumn> column_for_each_label(const ModelInfo& model, const std::string& prefix,
                                                OutputColumn (*make)(std::string name, std::size_t id));
std::vector<OutputColumn> label_and_scores(const ModelInfo& model);

}  // namespace tamis::tasks

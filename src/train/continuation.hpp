// What a run can keep of the base model's classifier.
#pragma once

#include <optional>

#include "data/labels.hpp"
#include "model/settings.hpp"

namespace tamis::training {

// The labels under which it can be trained further as it is, if there are any.
std::optional<data::LabelSet> continued_labels(const TrainOptions& options, const data::LabelSet& found,
                                               const model::Settings& base);

// For each label that was found, the id of the base model's label of that name. Empty if the two share few,
// or if its head cannot take the new labels.
std::vector<std::optional<std::size_t>> shared_labels(const TrainOptions& options,
                                                      const data::LabelSet& found,
                                                      const model::Settings& base);

}  // namespace tamis::training

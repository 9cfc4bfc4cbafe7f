// Which unlabelled rows to label next.
#pragma once

#include "infer/opened_model.hpp"

namespace tamis::infer {

using Predictor = std::function<std::vector<Prediction>(std::span<const Text>)>;

// Narrows the rows to the most doubtful, and of those picks the ones that best stand for the rest in the
// space of `encoder`. `predict` is empty for a plain encoder, and follows `settings`.
std::vector<SelectedRow> select_rows(std::span<const Text> texts, const SelectOptions& options,
                                     const Predictor& predict, const model::Settings& settings,
                                     const OpenedModel& encoder, Tape& tape, ThreadPool& pool);

}  // namespace tamis::infer

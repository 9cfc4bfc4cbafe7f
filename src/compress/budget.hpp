// What quantizing and cascades share: a loss counted in points, and the int8 form that stays within one.
#pragma once

#include "compress/comparison.hpp"

namespace tamis::compress {

std::optional<double> points_lost(const Comparison& comparison, const std::string& metric);

// Fills the result's `tuning` and its layers, and leaves the loaded model in the form that they describe.
// `exact` are its float answers for `rows`. False if no form is within `budget` points of `result.metric`.
bool meet_budget(infer::OpenedModel& model, const data::Dataset& rows, const Answers& exact, double budget,
                 const Bench& bench, QuantizeResult& result);

}  // namespace tamis::compress

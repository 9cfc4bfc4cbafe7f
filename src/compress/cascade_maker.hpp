// Makes a cascade of a trained student and its teacher: both in int8, and a margin that keeps to the budget.
#pragma once

#include "compress/comparison.hpp"
#include "infer/cascade.hpp"
#include "train/output_folder.hpp"

namespace tamis::compress {

// What the budget is on. Refuses a teacher or validation rows with which no cascade could be made.
std::string cascade_metric(const DistillOptions& options, const model::Source& teacher,
                           const infer::LabelledRows& valid, Observer& observer);

// Replaces `out`, or leaves it as it is if no margin keeps to the budget. The student is in `training.out`.
void save_cascade(const DistillOptions& options, const std::string& metric, const data::Dataset& valid,
                  const Bench& bench, const training::OutputFolder& out);

Answers answer(infer::Cascade& cascade, const data::Dataset& rows, const Bench& bench);

}  // namespace tamis::compress

// What a student learns from: the user's rows and those made from them, and the teacher's answers to each.
#pragma once

#include "compress/comparison.hpp"
#include "train/job.hpp"

namespace tamis::compress {

// Gives `job`, which has its base and its fit, the training rows and its teacher. `teacher` is loaded only
// when it scores them; it and `bench` must last until then.
void set_lessons(training::Job& job, const DistillOptions& options, infer::OpenedModel& teacher,
                 const data::Texts& texts, const Bench& bench);

}  // namespace tamis::compress

// Fits the head to the encoder before the first step. The gradients of a random head would wreck what a good
// encoder knows before a few rows could teach it anything.
#pragma once

#include "train/learner.hpp"

namespace tamis::training {

struct HeadStart {
  std::vector<float> cross_validated;  // the logits of the job's own rows, if it has folds and there was time
  std::optional<double> refit_seconds;  // unset unless the head is to be fitted again
};

// What fitting a head to some of so many rows takes, which grows as their number times that of the labels.
double probe_bytes(double rows, double labels);
void check_probe_memory(const Job& job);

// Fits the output layer, but for the rows that the job keeps.
HeadStart fit_head(const Job& job, Learner& learner, Backend& backend);

// The same after the last step. A few rows are learnt by heart, which leaves a head far too sure of itself.
void refit_head(const Job& job, Learner& learner, Backend& backend);

}  // namespace tamis::training

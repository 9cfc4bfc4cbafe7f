// Training with no labels: a model labels the rows from the names of the classes.
#pragma once

#include "backend/backend.hpp"
#include "base/thread_pool.hpp"
#include "data/labels.hpp"
#include "model/source.hpp"
#include "tamis/train.hpp"

namespace tamis::training {

struct Job;

// Refuses options that need `classes`, or that contradict it.
void check_unlabelled_options(const TrainOptions& options);

// Each different text of the training files, once.
data::Dataset read_unlabelled(const TrainOptions& options, Observer& observer);

// Of labelling a row under a time limit, as the weights that each of its tokens goes through. It may download
// the labeller, and adds the time of that to the base model's.
double labelling_cost(const TrainOptions& options, model::Source& base, Observer& observer);

// The labeller's probabilities. It sets the job's labeller.
data::Targets label_by_names(Job& job, const data::Texts& texts, Backend& backend, ThreadPool& pool);

}  // namespace tamis::training

// Scores two classifiers on the same rows, and says how far they differ.
#pragma once

#include "infer/opened_model.hpp"
#include "tamis/compress.hpp"

namespace tamis::compress {

// What it takes to score rows.
struct Bench {
  Tape& tape;
  ThreadPool& pool;
  Observer& observer;
};

struct Answers {
  Scorecard card;
  infer::Outputs outputs;
  model::Settings settings;

  // It never abstains.
  Prediction prediction(std::size_t row) const {
    return tasks::decide(outputs.logits_of(row), {settings.task, settings.temperature, settings.thresholds});
  }
};

Answers answer(const infer::OpenedModel& model, const data::Dataset& rows, const Bench& bench);

Comparison compare(const Answers& original, const Answers& compressed);

}  // namespace tamis::compress

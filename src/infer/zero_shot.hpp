// Classes that no model was trained on: an NLI model says whether a text entails each, and a sentence encoder
// how close it lies to each.
#pragma once

#include "infer/opened_model.hpp"
#include "infer/outputs.hpp"
#include "vectors/vectors.hpp"

namespace tamis::infer {

// Whether it is a classifier with a label for entailment.
bool is_nli(const model::Settings& settings);

// Refuses names or a template that no model could use.
void check_zero_shot(const ZeroShotOptions& options);

class ZeroShot {
 public:
  // `model` is loaded, and outlives this. Refuses a classifier that is not for NLI.
  ZeroShot(const OpenedModel& model, const ZeroShotOptions& options, Tape& tape, ThreadPool& pool);

  // As a classifier of those classes would have them.
  const model::Settings& settings() const { return settings_; }

  // Of a sentence encoder: a unit vector for each class. Else empty.
  const Vectors& class_vectors() const { return class_vectors_; }

  Outputs answer(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const;

 private:
  Outputs by_entailment(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const;
  Outputs by_closeness(Tape& tape, const data::Texts& texts, ThreadPool& pool, Observer* observer) const;

  const OpenedModel& model_;
  model::Settings settings_;
  std::vector<Text> hypotheses_;
  Vectors class_vectors_;
};

// Refuses pairs, and rows that come as tokens.
void require_single_texts(const data::Texts& texts);

}  // namespace tamis::infer
